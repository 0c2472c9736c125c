<script>
  import "../../site.css";
  import menu from "../../menu.json";
  let { children } = $props();
</script>

<nav>
  <img src="/logo.png" alt="" width="48" height="48">
  {#each menu as path}<a href={path}>{path}</a>{/each}
</nav>
<main>{@render children()}</main>
