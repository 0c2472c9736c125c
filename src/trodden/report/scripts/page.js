// The filter by kind of visit, and the rail's mark for the section in view.
const filter = document.querySelector("#kind");
const sections = [...document.querySelectorAll("main > section")];
const regions = [...document.querySelectorAll(".by-kind")];
const everyone = regions.map((region) => region.firstElementChild.cloneNode(true));

function bringToLife(roots) {
  roots.forEach(addTableControls);
  openExplorer();
  roots.forEach(linkPages);
}

function showKind(kind) {
  const reading = sections.findLast((section) => section.getBoundingClientRect().top < innerHeight / 4);
  regions.forEach((region, number) => {
    const view = region.querySelector(`template[data-kind="${kind}"]`)?.content.firstElementChild ?? everyone[number];
    region.firstElementChild.replaceWith(view.cloneNode(true));
  });
  bringToLife(regions);
  filter.value = kind;
  document.body.classList.toggle("filtered", kind !== "all");
  for (const name of document.querySelectorAll(".kind-name")) name.textContent = filter.selectedOptions[0].textContent;
  for (const button of document.querySelectorAll("button[data-kind]")) button.ariaPressed = button.dataset.kind === kind;
  if (reading !== sections[0]) reading?.scrollIntoView();
}

bringToLife([document]);
filter?.addEventListener("change", () => showKind(filter.value));
for (const button of document.querySelectorAll("button[data-kind]")) {
  button.onclick = () => showKind(filter.value === button.dataset.kind ? "all" : button.dataset.kind);
}
// Things to do are about all visits, and a filter could hide their evidence.
for (const link of document.querySelectorAll(".actions a")) link.addEventListener("click", () => filter && showKind("all"));

const inView = new IntersectionObserver(
  (entries) => {
    const section = entries.findLast((entry) => entry.isIntersecting)?.target;
    if (!section) return;
    for (const link of document.querySelectorAll(".rail li a")) link.ariaCurrent = link.hash === `#${section.id}` ? "true" : null;
  },
  { rootMargin: "-25% 0px -74% 0px" },
);
for (const section of sections) inView.observe(section);
