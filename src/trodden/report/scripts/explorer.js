// The page explorer: search for a page, and see what comes before and after it.
const MOST_MATCHES = 8;
const percent = new Intl.NumberFormat("en", { style: "percent", minimumFractionDigits: 1 });
let site = { pages: [] };
let chosenPage = null;

function naming(textContent) {
  return { textContent, className: textContent === "/" ? "home" : "" };
}

function pageLink(page, text = page) {
  return element("a", { href: "#explorer", onclick: () => explore(page), ...naming(text) });
}

function linkPages(root) {
  const known = new Set(site.pages);
  for (const cell of root.querySelectorAll(".page:is(td, span)")) {
    const page = cell.title || cell.textContent;
    if (known.has(page)) cell.replaceChildren(pageLink(page, cell.textContent));
  }
}

function numberCell(value, shown) {
  const cell = element("td", {}, shown);
  cell.dataset.value = value;
  return cell;
}

function neighbourRows(pairs, views, outside) {
  const named = pairs.map(([other, count]) => [other < 0 ? outside : pageLink(site.pages[other]), count]);
  const rest = views - pairs.reduce((sum, [, count]) => sum + count, 0);
  return [...named, ...(rest ? [["(other pages)", rest]] : [])].map(([name, count]) => {
    const cells = [numberCell(count, count.toLocaleString("en")), numberCell(count / views, percent.format(count / views))];
    return element("tr", { style: `--bar:${(100 * count) / views}%` }, element("td", { className: "url" }, name), ...cells);
  });
}

function explore(page) {
  chosenPage = page;
  const number = Math.max(site.pages.indexOf(page), 0);
  const views = site.views[number];
  const [before, after] = document.querySelectorAll("#explorer tbody");
  before.replaceChildren(...neighbourRows(site.before[number], views, "(the visit began here)"));
  after.replaceChildren(...neighbourRows(site.after[number], views, "(the visit ended here)"));
  Object.assign(document.querySelector("#explored"), naming(site.pages[number]));
  document.querySelector("#explored-views").textContent = `${views.toLocaleString("en")} view${views === 1 ? "" : "s"}`;
  for (const link of document.querySelectorAll("#matches a")) link.ariaCurrent = link.text === site.pages[number] ? "true" : null;
}

function search(query) {
  const wanted = query.trim().toLowerCase();
  const found = site.pages.filter((page) => page.toLowerCase().includes(wanted));
  const items = found.slice(0, MOST_MATCHES).map((page) => element("li", {}, pageLink(page)));
  document.querySelector("#matches").replaceChildren(...(items.length ? items : [element("li", {}, "No page's name has that in it.")]));
  return found.find((page) => page.toLowerCase() === wanted) ?? found[0];
}

function openExplorer() {
  const data = document.querySelector("#explorer-data");
  site = data ? JSON.parse(data.textContent) : { pages: [] };
  if (!data) return;
  const box = document.querySelector("#search");
  box.oninput = () => explore(search(box.value) ?? chosenPage);
  search("");
  explore(chosenPage);
}
