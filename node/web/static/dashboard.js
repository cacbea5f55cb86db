// The ring and the figures beside it.

import {ask} from "./api.js";
import {chart} from "./chart.js";
import {$, coded, count, currentCrawl, el, empty, fill, link, moment, number, pace, percent, sentence, set, state, styled, table} from "./dom.js";
import {colourOf, pick, setMembers, setRanges} from "./ring.js";

const PHRASES = {
  "2xx": "Success", 301: "Moved", 302: "Found", 303: "See other", 307: "Redirect", 308: "Moved", 400: "Bad request",
  401: "Unauthorized", 403: "Forbidden", 404: "Not found", 410: "Gone", 429: "Too many", 500: "Server error",
  502: "Bad gateway", 503: "Unavailable", 504: "Timeout", none: "No answer",
};
const CODES = 8;
const OLD = 15; // seconds by which the hosts’ figures may lag before it is said
let view, crawl, span, last;

const swatch = (name) => styled(el("i.swatch"), {background: `var(${colourOf(name)})`});
const browse = (text, filters) => link("a.count", text, "browse", filters);
const names = (list) => (list.length > 4 ? count(list.length, "node") : new Intl.ListFormat("en").format(list));

function totals(status) {
  const tile = (name, figure, ...note) => el("div", el("dt", name), el("dd.figure", figure), el("dd.quiet", note));
  const urls = (state, words = "") =>
    browse(`${number(state.split(",").reduce((sum, name) => sum + status[name], 0))}${words}`, {state});
  fill("totals",
    tile("Fetched", urls("fetched"), urls("refused,skipped", " left out")),
    tile("Queued", urls("queued"), urls("retrying", " to try again")),
    tile("Errors", urls("dead,failed"), urls("dead", " dead"), ", ", urls("failed", " failed")),
    tile("To copy", number(status.backlog), status.replicated ? (status.backlog ? "copies keep up" : "all copies in place") : "copies are missing"));
  fill("waiting", status.phase !== "ended" && status.waiting.length && el("div.notice.warn", el("strong", "Waiting"),
    el("ul", status.waiting.map((reason) => el("li", coded(sentence(reason)))))));
}

function members(status) {
  const {nodes} = status, up = nodes.filter((node) => node.state === "up").length;
  const list = table(["Node", "State", "Share.n", "Fetched.n", "Queued.n.wide", "To copy.n.wide", "Pages/s.n"], nodes.map((node) => [
    set(el("span.name", swatch(node.name), node.name), {title: node.address}), state(node.state === "dead" ? "lost" : node.state), percent(node.share),
    ...[node.fetched, node.queued, node.backlog].map(number), pace(node.rate)]));
  nodes.forEach((node, index) => {
    const on = () => pick(node.name), off = () => pick(null);
    set(list.tBodies[0].rows[index], {tabIndex: 0, onpointerenter: on, onfocus: on, onblur: off});
  });
  fill("members", list);
  const [figure, unit] = status.live && !status.ended ? [status.rate, "pages/s"] : [status.fetched, "fetched"];
  fill("hub", el("div.figure", number(figure)), el("div.quiet", unit),
    el("div.quiet", status.live ? `${up} of ${nodes.length} up` : count(nodes.length, "node")));
  $("dial").ariaLabel = `The ring: ${nodes.map((node) => `${node.name} owns ${percent(node.share)}`).join(", ")}`;
  setMembers(nodes);
}

function ranges(ring) {
  const moved = setRanges(ring.ranges, crawl !== currentCrawl());
  if (crawl !== currentCrawl()) fill("moved", "Each node has a lane, filled where it owns the hosts.");
  [view, crawl] = [ring.view, currentCrawl()];
  fill("shape", `${count(ring.virtual_nodes, "point")} a node · ${ring.replicas === 1 ? "1 copy" : `${ring.replicas} copies`}`);
  if (!moved) return;
  fill("moved", el("strong", `${percent(moved.part)} of the ring moved`), ` from ${names(moved.from)} to ${names(moved.to)}`,
    ring.moved_at && ` at ${moment(1000 * ring.moved_at)}`, ".");
}

function charts() {
  const {status, history: {recent, whole}} = last;
  const shown = span ?? (status.live && !status.ended && (recent.length > 5 || whole.rates.length < 2) ? "recent" : "whole");
  for (const button of $("spans").children) button.ariaPressed = String(button.value === shown);
  const nothing = status.live ? "Measuring…" : "No node is running.";
  const note = `${whole.estimated ? "estimated, " : ""}in steps of ${number(whole.seconds)} s`;
  if (shown === "recent") chart("rate", recent, {nothing});
  else chart("rate", whole.rates, {seconds: whole.seconds, note, nothing: status.fetched ? "Counting…" : "Nothing has been fetched yet."});
  $("queue-box").hidden = !status.live;
  chart("queue", recent.map(([at, , queued]) => [at, queued]), {nothing});
}

function codes(all, nothing) {
  const rows = Object.entries(all).sort((a, b) => b[1] - a[1]), sum = (some) => some.reduce((total, [, urls]) => total + urls, 0);
  const total = sum(rows), rest = rows.length > CODES ? rows.splice(CODES - 1) : [];
  rows.sort((a, b) => a[0].localeCompare(b[0]));
  const kind = (code) => ({2: "good", 3: "plain", 4: "warn"})[code[0]] ?? "bad";
  const label = (code) => [code !== "none" && el("b", code), " ", PHRASES[code]];
  fill("codes", !total ? empty(nothing ?? "No answers yet.") : el("div.codes", rows.map(([code, urls]) => [
    browse(label(code), {status: code}),
    el("span.track", styled(el(`i.${kind(code)}`), {width: `${100 * urls / total}%`})),
    el("span.n", browse(number(urls), {status: code}))])),
  rest.length && el("p.others.quiet", "Also ", rest.map(([code, urls]) => browse([label(code), ` (${number(urls)})`], {status: code}))));
}

function hosts(found, status) {
  const counting = found.uncounted.length ? "Counting…" : null;
  const host = (row, filters) => el("span.name", set(swatch(row.owner), {title: `Owned by ${row.owner}`}), browse(row.host, {in: row.host, ...filters}));
  codes(found.codes, counting);
  fill("left-out", status.left_out.length && [el("h2", "Left out"),
    el("dl.reasons", status.left_out.map((row) => [el("dt", sentence(row.reason)), el("dd.n", browse(number(row.urls), {state: row.state}))]))]);
  const old = status.live && found.at && status.at - found.at > OLD && `as of ${moment(1000 * found.at)}`;
  fill("codes-note", old || "each URL’s last answer");
  fill("failing-note", old || "the worst now come first");
  fill("host-count", `of ${number(found.hosts)}`, counting && `, without those of ${names(found.uncounted)}`, old && `, ${old}`);
  fill("busiest", !found.busiest.length ? empty(counting ?? "No hosts yet.") : table(["Host", "Fetched.n", "Queued.n", "Pages/s.n"],
    found.busiest.map((row) => [host(row), ...["fetched", "queued"].map((state) => browse(number(row[state]), {in: row.host, state})),
      pace(status.live ? row.rate : 0)])));
  const errors = {state: "dead,failed,retrying", flat: 1};
  fill("failing", !found.failing.length ? empty(counting ?? "No host has failed.") : table(["Host and commonest recent cause", "Errors.n"],
    found.failing.map((row) => [[host(row, errors), el("div.cause", row.error)], browse(number(row.errors), {in: row.host, ...errors})])));
}

export async function readFigures(status) {
  const moved = status.view !== view || crawl !== currentCrawl();
  const [hosts, history, ring] = await Promise.all([ask("hosts"), ask("history"), moved && ask("ring")]);
  return {status, hosts, history, ring};
}

export function drawFigures({status, hosts: found, history, ring}) {
  last = {status, history};
  totals(status);
  members(status);
  if (ring) ranges(ring);
  charts();
  hosts(found, status);
}

$("members").addEventListener("pointerleave", () => pick(null));
$("spans").addEventListener("click", (event) => {
  span = event.target.value ?? span;
  if (last) charts();
});
