// A report's tables search, sort, unfold and download the rows that they hold.
function spellings(typed) {
  const decoded = (text) => {
    try {
      return decodeURIComponent(text).toLowerCase();
    } catch {
      return text;
    }
  };
  const whole = typed.trim().toLowerCase();
  const origin = /^[a-z][a-z0-9+.-]*:\/\/(?:www\.)?([^/?#:]*)(?::\d+)?/;
  const [withHost, path] = ["$1", ""].map((host) => whole.replace(origin, host).split("#")[0] || "/");
  const forms = [whole, ...[whole, withHost, path, path.split("?")[0]].map(decoded)];
  return [...forms, ...forms.map((form) => form.replace(/(?<=.)\/?(?:(?<=\/)(?:index|default)\.\w+)?$/, ""))];
}

function holding(items, textOf, typed) {
  const found = spellings(typed).map((form) => items.filter((item) => textOf(item).toLowerCase().includes(form)));
  return found.find((each) => each.length) ?? [];
}

const cellText = (cell) => cell.dataset.value ?? (cell.querySelector("bdi") ?? cell).textContent.trim();
const counted = (rows) => `${rows.toLocaleString("en")} row${rows === 1 ? "" : "s"}`;

function showRows(card) {
  const table = card.querySelector("table");
  const [rows, total] = [[...table.tBodies[0].rows], Number(table.dataset.rows)];
  const typed = card.querySelector("input").value.trim();
  const isWhole = card.querySelector(".unfold")?.ariaExpanded === "true";
  const names = (row) => [...row.querySelectorAll("td:not(.number)")].map((cell) => cell.textContent).join(" ");
  const shown = typed ? holding(rows, names, typed) : rows.filter((row, place) => isWhole || place < table.dataset.first || row.id);
  for (const row of rows) row.hidden = !shown.includes(row);
  const among = typed && rows.length < total ? ` among the top ${rows.length}` : "";
  card.querySelector(".extent").textContent = shown.length < total ? `${shown.length}${among} of ${counted(total)}` : counted(total);
}

on("input", ".table input", (input) => showRows(input.closest(".card")));
on("click", ".unfold", (button) => {
  button.ariaExpanded = button.ariaExpanded !== "true";
  button.textContent = button.ariaExpanded === "true" ? "Show fewer" : "Show more";
  showRows(button.closest(".card"));
});

on("click", "th button", (button) => {
  const heading = button.parentElement;
  const body = heading.closest("table").tBodies[0];
  const numeric = heading.matches(".number");
  const descending = heading.ariaSort ? heading.ariaSort === "ascending" : numeric;
  const ascending = (first, second) => (numeric ? first - second : first.localeCompare(second, "en", { numeric: true }));
  const order = (first, second) => !first - !second || ascending(first, second) * (descending ? -1 : 1);
  const key = (row) => cellText(row.cells[heading.cellIndex]);
  body.append(...[...body.rows].sort((first, second) => order(key(first), key(second))));
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = descending ? "descending" : "ascending";
  showRows(button.closest(".card"));
});

on("click", ".download", (button) => {
  const table = button.closest(".card").querySelector("table");
  // The apostrophe keeps a spreadsheet from running text as a formula.
  const quoted = (text) => `"${text.replace(/^\s*[=+\-@]/, "'$&").replaceAll('"', '""')}"`;
  const field = (cell) => (cell.matches("td.number") ? cell.dataset.value : quoted(cell.dataset.csv ?? cellText(cell)));
  const lines = [...table.rows].map((row) => `${[...row.querySelectorAll(":scope > :not(.trend)")].map(field).join(",")}\r\n`);
  const held = table.tBodies[0].rows.length;
  const extent = held < table.dataset.rows ? `-top-${held}-of-${table.dataset.rows}` : "";
  const href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
  element("a", { href, download: `${table.dataset.name}${extent}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
});

on("click", "button.figure", (chosen) => {
  const card = chosen.closest(".card");
  for (const button of card.querySelectorAll("button.figure")) button.ariaCurrent = button === chosen;
  for (const chart of card.querySelectorAll("[data-chart]")) chart.hidden = chart.dataset.chart !== chosen.dataset.figure;
});

function markScreen() {
  const screen = document.getElementById(location.hash.slice(1))?.closest(".screen")?.id ?? "overview";
  for (const link of document.querySelectorAll("[data-screen]")) link.ariaCurrent = link.dataset.screen === screen ? "page" : null;
  showCurrentScreen();
}
addEventListener("hashchange", markScreen);
markScreen();
on("click", ".skip", (_, event) => {
  event.preventDefault();
  document.querySelector("main").focus();
});
