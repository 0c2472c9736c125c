// What a file and the live page share. Log text only ever goes in as text, never as markup.
document.body.classList.add("has-script");

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function on(type, selector, act) {
  document.addEventListener(type, (event) => {
    const target = event.target.closest?.(selector);
    if (target) act(target, event);
  });
}

function showCurrentScreen() {
  const rail = document.querySelector(".rail");
  rail.scrollLeft = rail.querySelector("[aria-current=page]").offsetLeft - rail.clientWidth / 3;
}

// A row's trend tells the count under the pointer.
const hint = element("span", { id: "hint", className: "tip", hidden: true, ariaHidden: "true" });
document.body.append(hint);
document.addEventListener("pointermove", (event) => {
  const cell = event.target.closest?.("td.trend");
  hint.hidden = !cell;
  if (!cell) return;
  const counts = cell.dataset.counts.split(" ");
  const box = cell.firstElementChild.getBoundingClientRect();
  const slot = Math.max(0, Math.min(counts.length - 1, Math.floor(((event.clientX - box.left) / box.width) * counts.length)));
  hint.textContent = `${cell.closest("table").dataset.slots.split("|")[slot]}: ${counts[slot]}`;
  Object.assign(hint.style, { left: `${event.clientX}px`, top: `${box.top}px` });
});
