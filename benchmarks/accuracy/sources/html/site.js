for (const holder of document.querySelectorAll("[data-source]")) {
  fetch(holder.dataset.source).then(async (answer) => (holder.innerHTML = await answer.text()));
}
