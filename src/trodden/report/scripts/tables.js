// Tables sort, unfold and download. Log text only ever goes in as text nodes, never as markup.
const FIRST_ROWS = 10;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const numeric = "numeric" in heading.dataset;
  const descending = heading.ariaSort ? heading.ariaSort === "ascending" : numeric;
  const ascending = (first, second) =>
    numeric ? first.dataset.value - second.dataset.value : first.textContent.localeCompare(second.textContent, "en", { numeric: true });
  const order = (first, second) => !first.textContent - !second.textContent || ascending(first, second) * (descending ? -1 : 1);
  body.append(...[...body.rows].sort((first, second) => order(first.cells[heading.cellIndex], second.cells[heading.cellIndex])));
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = descending ? "descending" : "ascending";
}

function csvField(cell) {
  // The apostrophe keeps a spreadsheet from running text as a formula.
  return cell.dataset.value ?? `"${cell.textContent.replace(/^\s*[=+\-@]/, "'$&").replaceAll('"', '""')}"`;
}

function download(card) {
  const lines = [...card.querySelector("table").rows].map((row) => `${[...row.cells].map(csvField).join(",")}\r\n`);
  const name = card.querySelector("h3").textContent.toLowerCase().match(/[a-z0-9]+/g).join("-");
  const href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
  element("a", { href, download: `${name}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function unfolder(card, rows) {
  const button = element("button", { type: "button" });
  button.onclick = () => {
    const short = card.classList.toggle("short");
    button.textContent = short ? `Show ${rows - FIRST_ROWS} more` : "Show fewer";
    button.ariaExpanded = !short;
  };
  button.click();
  return button;
}

function addTableControls(root) {
  for (const card of root.querySelectorAll(".table")) {
    for (const heading of card.querySelectorAll("th")) {
      heading.replaceChildren(element("button", { type: "button", onclick: () => sortBy(heading) }, heading.textContent));
    }
    const footer = card.querySelector("footer");
    const rows = card.querySelector("tbody").rows.length;
    if (rows > FIRST_ROWS + 2) footer.prepend(unfolder(card, rows));
    footer.append(element("button", { type: "button", onclick: () => download(card) }, "Download CSV"));
  }
}
