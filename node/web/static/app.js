// Which view is shown follows from the address alone, so links, reloading and the back button all work.

import {offerToken} from "./api.js";
import {showBrowse} from "./browse.js";
import {$, address, fill, notice, placeIn, returnTo} from "./dom.js";
import {showPage, showWhy} from "./lookup.js";
import {showSearch} from "./search.js";
import {onSiteChoice} from "./sites.js";
import {poll, setPhase, watch} from "./status.js";

const VIEWS = {ring: () => {}, browse: showBrowse, search: showSearch, why: showWhy, page: showPage};
let view, visit = 0, locked = false, refusals = 0;

const parameters = () => Object.fromEntries(new URLSearchParams(location.search));

function reveal(name) {
  for (const section of document.querySelectorAll("main > section")) section.hidden = section.id !== `view-${name}`;
  for (const tab of document.querySelectorAll("nav a[data-view]")) {
    tab.ariaCurrent = tab.dataset.view === name ? "page" : null;
    tab.href = address(tab.dataset.view === "ring" ? "./" : tab.dataset.view);
  }
}

async function route() {
  const given = parameters(), mine = ++visit;
  view = location.pathname.split("/").pop() || "ring";
  if (locked) return;
  reveal(view);
  $("q").value = given.q ?? "";
  document.title = [given.q || given.url || given.in, "ringcrawl"].filter(Boolean).join(" · ");
  poll();
  await VIEWS[view](given, () => mine === visit, Boolean(history.state));
  if (mine !== visit) return;
  const {left} = history.state ?? {}, match = view === "page" && $("stored").querySelector("mark");
  if (match && !left) match.scrollIntoView({block: "center"});
  if (left) scrollTo(0, left.top);
  returnTo($(`view-${view}`), left?.place);
}

// An entry of the history notes where the viewer was on leaving it.
function noteLeaving() {
  if (history.state) history.replaceState({left: {top: scrollY, place: placeIn($(`view-${view}`))}}, "");
}

function go(href) {
  noteLeaving();
  history[new URL(href, location).href === location.href ? "replaceState" : "pushState"]({}, "", href);
  scrollTo(0, 0);
  route();
}

function lock() {
  locked = true;
  setPhase("locked");
  reveal("token");
  $("token")[0].select();
}

async function signIn(token) {
  refusals = await offerToken(token) ? 0 : refusals + 1;
  fill("token-wrong", refusals && notice("bad", `That token was not accepted${refusals > 1 ? ` either (try ${refusals})` : ""}.`));
}

async function start() {
  if (location.hash.startsWith("#token=")) {
    const token = location.hash.slice("#token=".length);
    history.replaceState(history.state, "", location.pathname + location.search);
    await signIn(token);
  }
  locked = false;
  route();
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
onSubmit("sieve", (form) => go(address("browse", Object.fromEntries(new FormData(form)))));
onSubmit("token", async (form) => {
  await signIn(form[0].value);
  if (refusals) form[0].select();
  else start();
});
onSiteChoice(() => {
  noteLeaving();
  route();
});
$("sieve").addEventListener("change", (event) => event.target.matches("select, [type=checkbox]") && $("sieve").requestSubmit());
$("crawl").addEventListener("change", (event) => go(address(view === "ring" ? "./" : view, {...parameters(), crawl: event.target.value})));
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
if (own && !history.state) history.replaceState({}, "");
watch(lock);
start();
