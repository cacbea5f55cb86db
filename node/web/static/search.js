import {ask, mayPass, pause} from "./api.js";
import {$, count, day, el, fill, link, marked, notice, number, outside, set, setControls} from "./dom.js";
import {showSites, siteButtons, siteChoices} from "./sites.js";

const PAGE = 10, LAST_PAGE = 1001;
const FAR = 150_000, LEAD = 5000; // a match this far into a text is shown with only so much before it
const FILTERS = ["sort", "type", "site", "lang", "after", "before"];
const SYNTAX = [
  ["how do I read a file", "The pages that fit these words best"],
  ['"exact phrase"', "These words, in this order"],
  ["tea OR coffee", "Either word; AND and NOT work too"],
  ["jaguar -car", "Without that word"],
  ["recieve~", "A word, give or take a typing error"],
  ["site:example.com", "Only that site"],
  ["type:pdf lang:en", "Only that type and language"],
];
const answers = new Map(); // so that going back neither waits nor counts as another search

function result(hit) {
  const {url, key, match} = hit, crawl = hit.crawl ? {crawl: hit.crawl} : {};
  const at = match && {match: match.join("-"), offset: match[0] > FAR && match[0] - LEAD};
  return el("li",
    el("div.url", hit.crawl && el("span.crawl", hit.crawl), url, key !== url && " (POST)"),
    set(el("h2", outside(hit.title ? marked(hit.title, hit.title_highlights) : url, url)), {dir: "auto"}),
    set(el("p.snippet", marked(hit.snippet, hit.highlights)), {dir: "auto", lang: hit.language}),
    el("div.actions",
      el("span.quiet", [hit.type, hit.language, hit.date && day(hit.date)].filter(Boolean).join(" · ")),
      link("a", "Stored text", "page", {url: key, ...at, ...crawl}), link("a", "More like this", "search", {like: key}),
      link("a", "Why", "why", {url: key, ...crawl}), siteButtons(url)));
}

// How the query was read, where that may not be what was meant.
function readings(given, found) {
  const hidden = siteChoices().hide.split(",").filter(Boolean).length;
  return [
    found.corrected && el("p.notice.plain", "Showing results for ", el("b", found.corrected), ". ",
      link("a", ["Search for ", el("b", given.q), " instead"], "search", {...given, page: "", exact: 1})),
    found.excluded.length && el("p.notice.plain", "Pages were left out by ",
      found.excluded.map((text, index) => [index > 0 && ", ", el("code", text)]), ". To search for that text, put it in quotes."),
    found.note && notice("plain", found.note),
    el("p.summary.quiet", `${found.more ? "About " : ""}${count(found.total, "page")}`,
      given.like && [" like ", link("a", given.like, "page", {url: given.like})], hidden && `, with ${count(hidden, "site")} hidden`)];
}

function pager(given, page, more) {
  const to = (text, other) => link("a.button", text, "search", {...given, page: other > 1 && other});
  return (page > 1 || more) && set(el("nav.pager",
    page > 1 && to("← Previous", page - 1), el("span.quiet", `Page ${number(page)}`),
    more && page < LAST_PAGE && to("Next →", page + 1)), {ariaLabel: "Pages of results"});
}

const help = () => el("div.card", el("h2", "Ways to ask"),
  el("dl.facts.syntax", SYNTAX.map(([example, meaning]) => [el("dt", el("code", example)), el("dd", meaning)])));

function show(given, page, found) {
  fill("results",
    found.partial && notice("warn", `These results are partial: ${found.partial}`),
    readings(given, found),
    found.hits.length
      ? el("ol.hits", found.hits.map(result))
      : el("div.nothing", el("h2", page > 1 ? "There are no more results" : "No page matches"),
        el("p.quiet", "Try fewer words or filters. If a page is missing, ", link("a", "look up its URL", "why"), ".")),
    pager(given, page, found.more));
}

export async function showSearch(given, current, chosen) {
  setControls($("filters"), given);
  showSites();
  $("results").ariaBusy = null;
  $("refine").open = FILTERS.some((name) => given[name]) || matchMedia("(min-width: 761px)").matches;
  if (!["q", "like", ...FILTERS.slice(1)].some((name) => given[name])) return fill("results", help());
  if (!chosen) {
    return fill("results", el("div.nothing", el("h2", "A link brought you to this search"),
      el("p.quiet", "Searches can steer which pages are revisited, so it runs only when you ask."),
      link("a.button.primary", "Search", "search", given)));
  }
  const page = Math.min(LAST_PAGE, Math.max(1, parseInt(given.page) || 1)), sites = siteChoices();
  const key = JSON.stringify([location.search, sites]);
  if (history.state.left && answers.has(key)) return show(given, page, answers.get(key));
  $("results").ariaBusy = "true";
  for (let building = null; current(); await pause(700)) {
    const found = await ask("search", {...given, ...sites, page: "", limit: PAGE, offset: PAGE * (page - 1)}).catch((error) => error);
    const failed = found instanceof Error;
    if (!current()) return;
    $("results").ariaBusy = null;
    if (failed && !(building && mayPass(found))) return fill("results", notice("bad", found.message), found.status === 400 && help());
    if (!failed && !found.building) {
      answers.set(key, found);
      return show(given, page, found);
    }
    building = found.building ?? building;
    fill("results", el("div.nothing", el("h2", "Building the index"), el("progress"), el("p.quiet", building),
      el("p.quiet", failed ? "There is no answer at the moment. Still trying." : "The results appear here when it is ready.")));
  }
}
