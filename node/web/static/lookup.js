// One URL: what became of it, and its stored text.

import {ask} from "./api.js";
import {$, count, el, empty, fill, link, marked, moment, notice, outside, sentence, set, state} from "./dom.js";

const LABELS = {found: "Found", reason: "Reason", answer: "Answer", redirect: "Redirects to", attempts: "Attempts", post: "POST", owner: "Owner"};

// The referrer and the redirect's target lead on to their own lookups.
function linked(text, url) {
  const at = url && /^https?:/.test(url) ? text.indexOf(url) : -1;
  return at < 0 ? text : [text.slice(0, at), link("a", url, "why", {url}), text.slice(at + url.length)];
}

// Short lines, as in menus and tables, stay together. `start` and `end` are those of a match, in code points.
function paragraphs(text, start, end) {
  let done = 0;
  return text.split(/^(.{100,})$/m).map((part) => {
    const words = part.trim(), first = done + part.length - part.trimStart().length, length = [...words].length;
    done += part.length - words.length + length;
    const matches = start < first + length && end > first;
    return words && set(el("p", matches ? marked(words, [[start - first, end - first]]) : words), {dir: "auto"});
  });
}

async function showing(id, current, make) {
  fill(id, empty("Asking the ring…"));
  const content = await make().catch((error) => notice("bad", error.message));
  if (current()) fill(id, content);
}

export async function showWhy({url}, current) {
  $("lookup").url.value = url ?? "";
  if (!url) return fill("verdict");
  await showing("verdict", current, async () => {
    const record = await ask("why", {url}), {state: verdict, ...facts} = record.why, copies = record.holders.slice(1);
    const template = record.key !== record.url && !("post" in record);
    if (facts.answer) facts.answer = facts.answer.replace(record.fetched_at, moment(record.fetched_at));
    if (copies.length) facts.owner += `, with ${copies.length > 1 ? "copies" : "a copy"} on ${copies.join(", ")}`;
    return el("div.card",
      el("div.head", el("h2.subject", record.url), state(verdict)),
      el("dl.facts", Object.entries(facts).map(([name, text]) =>
        [el("dt", LABELS[name] ?? name), el("dd", linked(text, {found: record.referrer, redirect: record.redirect}[name]))])),
      !template && el("div.actions",
        record.status && link("a", "Stored text", "page", {url: record.key}),
        link("a", "Browse its folder", "browse", {in: record.url.replace(/[^/?]*(\?.*)?$/, "")}),
        outside("Open the original ↗", record.url)));
  });
}

export async function showPage(given, current) {
  await showing("stored", current, async () => {
    const page = await ask("page", given), {url, key} = page;
    const [start, end] = (given.match ?? "").split("-").map((at) => parseInt(at) - (given.offset ?? 0));
    const about = [page.status && `HTTP ${page.status}`, page.type, page.fetched_at && `fetched ${moment(page.fetched_at)}`,
      page.length && count(page.length, "character")];
    return [
      el("div.url", url),
      set(el("h1", page.title || "Untitled"), {dir: "auto"}),
      el("div.actions", el("span.quiet", about.filter(Boolean).join(" · ")), outside("Open the original ↗", url),
        page.text && link("a", "More like this", "search", {like: key}), link("a", "Why", "why", {url: key})),
      page.error && notice("warn", sentence(page.error)),
      page.text ? el("article.card.text", paragraphs(page.text, start, end)) : empty("No text is stored for this URL."),
      el("nav.pager", given.offset > 0 && link("a.button", "← From the start", "page", {url: key}),
        page.next && link("a.button", "Read on →", "page", {url: key, offset: page.next})),
    ];
  });
}
