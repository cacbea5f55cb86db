// Which view is shown follows from the address alone, so links, reloading and the back button all work.

import {ask, hasToken, keepToken} from "./api.js";
import {showFigures} from "./dashboard.js";
import {$, address, fill, notice, set, tone} from "./dom.js";
import {showPage, showWhy} from "./lookup.js";
import {showSearch} from "./search.js";

const VIEWS = {ring: () => {}, search: showSearch, why: showWhy, page: showPage};
let view, visit = 0, locked = false, timer, polls = 0;

const parameters = () => Object.fromEntries(new URLSearchParams(location.search));

function reveal(name) {
  for (const section of document.querySelectorAll("main > section")) section.hidden = section.id !== `view-${name}`;
  for (const tab of document.querySelectorAll("nav a[data-view]")) tab.ariaCurrent = tab.dataset.view === name ? "page" : null;
}

async function route() {
  const given = parameters(), mine = ++visit;
  view = location.pathname.split("/").pop() || "ring";
  if (locked) return;
  reveal(view);
  $("q").value = given.q ?? "";
  document.title = [given.q || given.url, "ringcrawl"].filter(Boolean).join(" · ");
  if (view === "ring") poll();
  await VIEWS[view](given, () => mine === visit, Boolean(history.state));
  if (mine === visit) scrollTo(0, history.state?.top ?? 0);
}

function go(href) {
  if (history.state) history.replaceState({top: scrollY}, "");
  history[new URL(href, location).href === location.href ? "replaceState" : "pushState"]({top: 0}, "", href);
  route();
}

function setPhase(word) {
  if ($("phase").textContent !== word) set($("phase"), {textContent: word, className: `state ${tone(word)}`});
  $("view-ring").classList.toggle("stale", word === "no answer");
}

async function poll() {
  const mine = ++polls;
  clearTimeout(timer);
  try {
    if (!document.hidden) {
      const status = await ask("status"), time = new Date(1000 * status.at).toLocaleTimeString();
      if (view === "ring") await showFigures(status);
      setPhase(status.problem ? "no answer" : status.phase);
      fill("alerts",
        status.problem && notice("bad", `${status.problem}. The figures are those of ${time}.`),
        status.incomplete && notice("bad", status.incomplete));
    }
  } catch (error) {
    if (error.status === 401) return lock();
    setPhase("no answer");
    fill("alerts", notice("bad", `${error.message}.`));
  }
  if (mine === polls) timer = setTimeout(poll, view === "ring" ? 1000 : 4000);
}

function lock() {
  locked = true;
  setPhase("locked");
  reveal("token");
  $("token-wrong").hidden = !hasToken();
  $("token")[0].select();
}

function start() {
  if (location.hash.startsWith("#token=")) {
    keepToken(location.hash.slice("#token=".length));
    history.replaceState(history.state, "", location.pathname + location.search);
  }
  locked = false;
  route();
  if (view !== "ring") poll();
}

function search() {
  const filters = view === "search" ? Object.fromEntries(new FormData($("filters"))) : {};
  const q = $("q").value.trim();
  go(address("search", {q, like: q ? "" : parameters().like, ...filters}));
}

function onSubmit(id, act) {
  $(id).addEventListener("submit", (event) => {
    event.preventDefault();
    act(event.target);
  });
}

onSubmit("ask", search);
onSubmit("filters", search);
onSubmit("lookup", (form) => go(address("why", {url: form.url.value.trim()})));
onSubmit("token", (form) => {
  keepToken(form[0].value);
  start();
});
$("filters").addEventListener("change", (event) => event.target.matches("select") && search());
$("filters").addEventListener("reset", (event) => event.isTrusted && setTimeout(search));
addEventListener("click", (event) => {
  const anchor = event.target.closest("a[href]");
  if (!anchor || anchor.target || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  if (!anchor.matches(".skip")) go(anchor.href);
  const first = {search: $("q"), why: $("lookup").url}[anchor.dataset.view];
  (first ?? $("main")).focus({preventScroll: true});
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input, select")) return;
  event.preventDefault();
  $("q").select();
});
addEventListener("popstate", start);
document.addEventListener("visibilitychange", () => locked || poll());

// An entry of the history has a state only if the viewer, and not another site, chose to go there.
history.scrollRestoration = "manual";
const own = document.documentElement.dataset.arrival === "own" || document.referrer.startsWith(`${location.origin}/`);
if (own && !history.state) history.replaceState({top: 0}, "");
start();
