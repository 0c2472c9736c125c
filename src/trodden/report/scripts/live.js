// The live page. Every link and form asks the server for a whole page, which takes the place of this one.
const POLL_MS = 2000;
const POLL_WHILE_FITTING_MS = 400;
const TYPING_MS = 150;
const app = () => document.querySelector("#app");
let asking = null;
let typing = null;

function isBusy() {
  const isTyping = document.activeElement.matches("input:not(:placeholder-shown), select");
  return isTyping || document.querySelector(".menu[open]") || !getSelection().isCollapsed;
}

function swap(page, isSameQuestion) {
  const focused = document.activeElement;
  const opened = [...app().querySelectorAll("details")].map((each) => each.open && !each.matches(".menu"));
  const fresh = page.querySelector("#app");
  const sameScreen = fresh.querySelector(".screen")?.id === app().querySelector(".screen").id;
  const details = fresh.querySelectorAll("details");
  if (sameScreen && details.length === opened.length) details.forEach((each, number) => (each.open ||= opened[number]));
  const hadFocus = app().contains(focused);
  const stops = () => [...app().querySelectorAll("a, button, summary, input, [tabindex]")];
  const place = stops().indexOf(focused);
  const [start, end] = [focused.selectionStart, focused.selectionEnd];
  app().replaceWith(fresh);
  document.title = page.title;
  hint.hidden = true;
  showCurrentScreen();

  const again = (focused.id && document.getElementById(focused.id)) || (isSameQuestion && stops()[place]);
  if (again && focused.type === "search") again.value = focused.value;
  if (hadFocus) (again || fresh.querySelector("h2")).focus({ preventScroll: true });
  if (again && focused.type === "search") again.setSelectionRange(start, end);
  if (!sameScreen) scrollTo(0, 0);
}

// `historyStep` names the method of `history` that records the visit. A refresh gives way to a busy reader.
async function visit(url, historyStep, isRefresh = false) {
  asking?.abort();
  const mine = (asking = new AbortController());
  document.body.classList.toggle("loading", Boolean(historyStep));
  try {
    const answer = await fetch(url, { signal: mine.signal });
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    if (!page.querySelector("#app[data-url]")) return isRefresh || location.assign(url);
    if (isRefresh && isBusy()) return;
    const { hash } = new URL(url, location);
    if (historyStep) history[historyStep](null, "", page.querySelector("#app").dataset.url + hash);
    swap(page, isRefresh);
    if (historyStep && hash) document.getElementById(hash.slice(1))?.focus();
  } catch (error) {
    if (error.name !== "AbortError") document.body.classList.add("offline");
  } finally {
    if (asking === mine) {
      asking = null;
      document.body.classList.remove("loading");
    }
  }
}

const addressOf = (form) => `?${new URLSearchParams(new FormData(form))}`;

on("click", "a[href]:not([download], [href^='#']), [data-href]", (link, event) => {
  const url = link.dataset.href ?? link.getAttribute("href");
  if (event.ctrlKey || event.metaKey || event.shiftKey || !/^(\?|\.\/)/.test(url)) return;
  event.preventDefault();
  visit(url, "pushState");
});
on("submit", "form", (form, event) => {
  event.preventDefault();
  visit(addressOf(form), form.matches(".search") ? "replaceState" : "pushState");
});
for (const type of ["input", "compositionend"]) {
  on(type, ".search input", (input, event) => {
    clearTimeout(typing);
    asking?.abort();
    if (!event.isComposing) typing = setTimeout(() => visit(addressOf(input.form), "replaceState"), TYPING_MS);
  });
}
addEventListener("popstate", () => visit(location.href));

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu === except;
}
document.addEventListener("click", (event) => closeMenus(event.target.closest(".menu")));
document.addEventListener("keydown", (event) => {
  if (event.key !== "Escape") return;
  document.querySelector(".menu[open] summary")?.focus();
  closeMenus();
});

async function suggestValues(form) {
  const answer = await fetch(`values.json?${new URLSearchParams({ by: form.elements.dimension.value })}`);
  const values = answer.ok ? await answer.json() : [];
  form.querySelector("datalist").replaceChildren(...values.map((value) => element("option", { value })));
}
on("focusin", "input[name=value]", (input) => suggestValues(input.form));

// New lines and finished models are shown as they come.
const pause = (ms) => new Promise((done) => setTimeout(done, ms));
const isFitting = () => Boolean(document.querySelector(".fitting"));

async function keepUp() {
  for (let waited = 0; ; waited += POLL_WHILE_FITTING_MS) {
    await pause(POLL_WHILE_FITTING_MS);
    if (document.hidden || (waited < POLL_MS && !isFitting())) continue;
    waited = 0;
    const state = await fetch("state.json").then((answer) => answer.json()).catch(() => null);
    document.body.classList.toggle("offline", !state);
    const isBehind = state && (isFitting() || state.edition !== app().dataset.edition);
    if (isBehind && !asking && !isBusy()) await visit(location.href, null, true);
  }
}

showCurrentScreen();
keepUp();
