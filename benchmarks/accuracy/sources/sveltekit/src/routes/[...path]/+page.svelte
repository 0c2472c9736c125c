<script>
  let { data } = $props();
</script>

<svelte:head><title>{data.title}</title></svelte:head>
<h1>{data.title}</h1>
{#if data.picture}<img src={data.picture} alt="" width="320" height="120">{/if}
<ul>{#each data.links as path (path)}<li><a href={path}>{path}</a></li>{/each}</ul>
<p>{data.text}</p>
