// Written by `trodden prefetch`. It prefetches the pages that people most often go to from this one.
((parameters, targets) => {
  if (navigator.connection?.saveData) return;
  const selects = (pair) => /=./.test(pair) && parameters.includes(pair.split("=")[0].toLowerCase());
  const query = location.search.slice(1).split("&").filter(selects).sort().join("&");
  const urls = targets[location.pathname + (query && "?" + query)];
  if (!urls) return;
  if (HTMLScriptElement.supports?.("speculationrules")) {
    const rules = document.createElement("script");
    rules.type = "speculationrules";
    rules.nonce = document.currentScript?.nonce ?? "";
    rules.textContent = JSON.stringify({ prefetch: [{ source: "list", urls }] });
    document.head.append(rules);
  } else {
    for (const href of urls) {
      document.head.append(Object.assign(document.createElement("link"), { rel: "prefetch", href }));
    }
  }
})
