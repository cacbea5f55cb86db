import {ask} from "./api.js";
import {$, count, day, el, fill, link, notice, number, outside, set} from "./dom.js";

const PAGE = 10, LAST_PAGE = 1001;
const FILTERS = ["sort", "type", "site", "lang", "after", "before"];
const SYNTAX = [
  ["ring buffer", "Pages with these words"],
  ['"exact phrase"', "These words, in this order"],
  ["tea OR coffee", "Either word; AND and NOT work too"],
  ["recieve~", "A word, give or take a typing error"],
  ["site:example.com", "Only that site"],
  ["type:pdf lang:en", "Only that type and language"],
];
const answers = new Map(); // so that going back neither waits nor counts as another search

function snippet(hit) {
  const characters = [...hit.snippet], parts = []; // highlights count code points
  let done = 0;
  for (const [start, end] of hit.highlights) {
    if (end <= done) continue;
    parts.push(characters.slice(done, start).join(""), el("mark", characters.slice(Math.max(done, start), end).join("")));
    done = end;
  }
  return set(el("p.snippet", parts, characters.slice(done).join("")), {dir: "auto", lang: hit.language});
}

function result(hit) {
  const {url} = hit;
  return el("li",
    el("div.url", url),
    set(el("h2", outside(hit.title || url, url)), {dir: "auto"}),
    snippet(hit),
    el("div.actions",
      el("span.quiet", [hit.type, hit.language, hit.date && day(hit.date)].filter(Boolean).join(" · ")),
      link("a", "Stored text", "page", {url}), link("a", "More like this", "search", {like: url}), link("a", "Why", "why", {url})));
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
  const like = given.like && [" like ", link("a", given.like, "page", {url: given.like})];
  fill("results",
    found.partial && notice("warn", `These results are partial: ${found.partial}`),
    found.note && notice("plain", found.note),
    found.hits.length
      ? [el("p.summary.quiet", `${found.more ? "About " : ""}${count(found.total, "page")}`, like), el("ol.hits", found.hits.map(result))]
      : el("div.nothing", el("h2", page > 1 ? "There are no more results" : "No page matches"),
        el("p.quiet", "Try fewer words or filters. If a page is missing, ", link("a", "look up its URL", "why"), ".")),
    pager(given, page, found.more));
}

export async function showSearch(given, current, chosen) {
  for (const name of FILTERS) $("filters").elements[name].value = given[name] ?? "";
  $("refine").open = FILTERS.some((name) => given[name]) || matchMedia("(min-width: 761px)").matches;
  if (!["q", "like", ...FILTERS.slice(1)].some((name) => given[name])) return fill("results", help());
  if (!chosen) {
    return fill("results", el("div.nothing", el("h2", "A link brought you to this search"),
      el("p.quiet", "Searches can steer which pages are revisited, so it runs only when you ask."),
      link("a.button.primary", "Search", "search", given)));
  }
  const page = Math.min(LAST_PAGE, Math.max(1, parseInt(given.page) || 1)), key = location.search;
  if (history.state.top && answers.has(key)) return show(given, page, answers.get(key));
  $("results").ariaBusy = "true";
  try {
    while (current()) {
      const found = await ask("search", {...given, page: "", limit: PAGE, offset: PAGE * (page - 1)});
      if (!current()) return;
      $("results").ariaBusy = null;
      if (!found.building) {
        answers.set(key, found);
        return show(given, page, found);
      }
      fill("results", el("div.nothing", el("h2", "Building the index"), el("progress"),
        el("p.quiet", found.building), el("p.quiet", "The results appear here when it is ready.")));
      await new Promise((resolve) => setTimeout(resolve, 700));
    }
  } catch (error) {
    if (current()) fill("results", notice("bad", error.message), error.status === 400 && help());
  } finally {
    $("results").ariaBusy = null;
  }
}
