// The crawl as a directory. The server counts a little at a time, so a listing grows while it is shown.

import {ask, mayPass, pause} from "./api.js";
import {$, count, el, empty, fill, link, notice, number, set, setControls, state, table} from "./dom.js";

const PAGE = 200; // rows
const HOSTS = 50_000; // that are counted before the viewer has to ask for more
const REDRAW = 400; // milliseconds
const FILTERS = ["state", "status", "type", "flat"];
let kept = null; // the last listing, so that going back to it neither waits nor loses the place

const filtersOf = (given) => Object.fromEntries(FILTERS.map((name) => [name, given[name]]));
const origin = (url) => url.match(/^\w+:\/\/[^/]*\//)[0];

function trail(given, {host, folder}) {
  const to = (text, place) => link("a", text, "browse", {...filtersOf(given), in: place});
  const steps = [to("All hosts"), host && to(host, host)];
  if (folder) {
    let path = origin(folder);
    const root = to(path, path);
    steps.push(root, ...(folder.slice(path.length).match(/[^/?]*[/?]|[^/?]+/g) ?? []).map((part) => to(part, path += part)));
  }
  return set(el("nav.trail", steps), {ariaLabel: "Folders"});
}

function readable(text) {
  try {
    return decodeURI(text).replace(/[\p{C}\p{Z}]/gu, encodeURI);
  } catch {
    return text;
  }
}

function row(given, listing, item) {
  const short = (name) => readable(name.slice(listing.folder?.length ?? 0).replace(/#POST-.*/, " (POST)")) || "(this folder’s own page)";
  const counting = listing.next && item === listing.latest;
  // A folder with one URL is shown as that URL.
  if (!item.key || item.urls > 1 || item.more || (counting && item.name !== item.key)) {
    const inside = link(item.key ? "a.folder" : "a", item.key ? short(item.name) : item.name, "browse", {...filtersOf(given), in: item.name});
    return [inside, `${count(item.urls, "URL")}${item.more || counting ? " or more" : ""}`];
  }
  const answer = [item.status, item.type].filter(Boolean).join(" · ");
  return [
    [link("a", short(item.key), "why", {url: item.key}), item.error && el("div.cause", item.error)],
    [answer && el("span.quiet.answer", answer), state(item.state)]];
}

function draw(given, listing, more) {
  const items = [...listing.items.values()], {host, next, rows} = listing;
  if (!host) items.sort((a, b) => b.urls - a.urls || (a.name < b.name ? -1 : 1));
  const urls = items.reduce((sum, item) => sum + item.urls, 0), open = next || items.some((item) => item.more);
  const summary = `${open ? "At least " : ""}${count(urls, "URL")}${host ? "" : ` on ${count(items.length, "host")}`}`;
  const busy = next && !more;
  fill("listing",
    listing.partial && notice("warn", `This listing is partial: ${listing.partial}.`),
    el("div.card",
      el("div.head", trail(given, listing), el("span.quiet", summary, busy && ", counting…")),
      items.length ? table(host ? ["Folder or URL", "Count or state.n"] : ["Host", "Count.n"], items.slice(0, rows).map((item) => row(given, listing, item)))
        : empty(busy ? "Counting…" : "No URL matches."),
      more && (next || items.length > rows) && el("div.pager", set(el("button", "Show more"), {onclick: more}),
        el("span.quiet", `${number(Math.min(rows, items.length))} shown`))));
}

function add(listing, found) {
  if (listing.view && listing.view !== found.view) { // hosts have moved, and would count twice or not at all
    listing.items.clear();
    return set(listing, {view: null, next: ""});
  }
  for (const item of found.items) {
    const first = listing.items.get(item.name);
    listing.latest = first ? set(first, {urls: first.urls + item.urls, more: item.more}) : item;
    listing.items.set(item.name, listing.latest);
  }
  const {host, folder, view, next} = found;
  set(listing, {host, folder, view, next, partial: listing.partial ?? found.partial});
  // A host with one origin needs no folder for it.
  if (host && !folder && next === null && listing.items.size === 1 && listing.latest.urls > 1) {
    set(listing, {place: listing.latest.name, next: ""}).items.clear();
  }
}

async function load(given, listing, current) {
  const enough = () => listing.items.size > (listing.host ? listing.rows : HOSTS * listing.rows / PAGE);
  for (let drawn = performance.now(); listing.next !== null && !enough();) {
    try {
      const found = await ask("browse", {...filtersOf(given), in: listing.place, after: listing.next});
      if (!current()) return;
      add(listing, found);
    } catch (error) {
      if (current()) fill("listing", notice("bad", error.message));
      if (!mayPass(error)) return;
      await pause(2000);
      if (!current()) return;
    }
    if (listing.next && performance.now() > drawn + REDRAW) {
      draw(given, listing);
      drawn = performance.now();
    }
  }
  draw(given, listing, () => {
    listing.rows += PAGE;
    draw(given, listing);
    load(given, listing, current);
  });
}

export async function showBrowse(given, current) {
  setControls($("sieve"), given);
  if (!(history.state?.left && kept?.address === location.search)) {
    kept = {address: location.search, place: given.in, items: new Map(), next: "", rows: PAGE};
    fill("listing", empty("Counting…"));
  }
  await load(given, kept, current);
}
