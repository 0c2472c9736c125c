// Written by `trodden prefetch`. It prefetches the pages that people most often go to from this one.
((parameters, targets) => {
  const selects = (pair) => /=./.test(pair) && parameters.includes(pair.split("=")[0].toLowerCase());
  const query = location.search.slice(1).split("&").filter(selects).sort().join("&");
  const here = location.pathname + (query && "?" + query);
  const tag = document.currentScript;

  // A view of a prefetched page reaches no log. If the tag asks for it, request the page again as an ordinary view.
  const wasWaiting = performance.getEntriesByType("navigation")[0]?.deliveryType === "navigational-prefetch";
  if (wasWaiting && tag?.hasAttribute("data-log-views") && Object.values(targets).flat().includes(here)) {
    fetch(here, { cache: "no-cache", priority: "low", referrer: document.referrer }).catch(() => {});
  }

  const urls = targets[here];
  if (!urls || navigator.connection?.saveData) return;
  if (HTMLScriptElement.supports?.("speculationrules")) {
    const rules = document.createElement("script");
    rules.type = "speculationrules";
    rules.nonce = tag?.nonce ?? "";
    rules.textContent = JSON.stringify({ prefetch: [{ source: "list", urls }] });
    document.head.append(rules);
  } else {
    for (const href of urls) {
      document.head.append(Object.assign(document.createElement("link"), { rel: "prefetch", href }));
    }
  }
})
