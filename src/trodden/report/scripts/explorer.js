// A report's page explorer: find a page, and see what comes before and after it.
const MOST_MATCHES = 8;
const explorer = document.querySelector("#explorer");
const site = explorer ? JSON.parse(explorer.querySelector("script").textContent) : { pages: [] };
const numbers = new Map(site.pages.map((page, number) => [page, number]));

function pageLink(page, text = page) {
  return element("a", { href: "#explorer", onclick: () => explore(page) }, element("bdi", {}, text));
}

function neighbourRows(pairs, views) {
  return pairs.map(([other, count]) => {
    const name = element("td", {}, other < 0 ? site.outside[-other - 1] : pageLink(site.pages[other]));
    return element("tr", { style: `--bar:${(100 * count) / views}%` }, name, element("td", { className: "number" }, count.toLocaleString("en")));
  });
}

function explore(page) {
  const number = numbers.get(page);
  const views = site.views[number];
  const [before, after] = explorer.querySelectorAll("tbody");
  before.replaceChildren(...neighbourRows(site.before[number], views));
  after.replaceChildren(...neighbourRows(site.after[number], views));
  const said = `: ${views.toLocaleString("en")} view${views === 1 ? "" : "s"}`;
  explorer.querySelector(".finding").replaceChildren(element("b", {}, element("bdi", {}, page)), said);
  for (const link of explorer.querySelectorAll(".choices a")) link.ariaCurrent = link.text === page;
}

function findPage(typed) {
  const exact = spellings(typed).map((form) => site.pages.find((page) => page.toLowerCase() === form)).find(Boolean);
  const found = [...new Set([exact, ...(typed.trim() ? holding(site.pages, String, typed) : site.pages)].filter(Boolean))];
  const items = found.slice(0, MOST_MATCHES).map((page) => element("li", {}, pageLink(page)));
  explorer.querySelector(".choices").replaceChildren(...(items.length ? items : [element("li", {}, "No page's name has that in it.")]));
  if (found.length) explore(found[0]);
}

if (explorer) {
  on("input", "#explored", (input) => findPage(input.value));
  findPage("");
  for (const name of document.querySelectorAll("bdi.page")) {
    if (numbers.has(name.title)) name.replaceWith(pageLink(name.title, name.textContent));
  }
}
