// Keeps the badge, its notices and the dashboard up to date, and says so when they are not.

import {ask, pause} from "./api.js";
import {drawFigures, readFigures} from "./dashboard.js";
import {$, currentCrawl, el, fill, moment, notice, set, tone} from "./dom.js";

const GONE = "These are the last figures. The page’s server ended with its command; `ringcrawl web` serves the page again.";
const tabs = new BroadcastChannel("ringcrawl-end");
let timer, polls = 0, last = null, closed = false, listening = false, onLocked;

export function setPhase(word, limit) {
  const textContent = limit ? `${word} at ${limit}` : word;
  if ($("phase").textContent !== textContent) set($("phase"), {textContent, className: `state ${tone(word)}`});
}

// `problem` says why the status is old, if it is.
function show(status, problem) {
  last = status;
  const current = status && !problem, over = status?.phase === "ended";
  setPhase(current || over ? status.phase : "no answer", status?.limit);
  $("view-ring").classList.toggle("stale", !current);
  const when = status && `of ${moment(1000 * status.at)}`;
  fill("as-of", problem && status && `Old figures, ${when}`);
  fill("alerts",
    problem && notice(over ? "plain" : "bad", `${problem}.${status ? ` The figures are those ${when}.` : ""}`),
    (current || over) && status.notes.map((note) => notice(tone(status.phase), `${note}.`)),
    status?.incomplete && notice("bad", status.incomplete),
    closed && current && notice("plain", GONE));
}

function showCrawls(names) {
  $("crawl").hidden = names.length < 2;
  fill("crawl", names.map((name) => set(el("option", name), {value: name})));
  $("crawl").value = currentCrawl() ?? names[0];
}

export async function poll() {
  const mine = ++polls, onRing = !$("view-ring").hidden;
  clearTimeout(timer);
  try {
    if (!document.hidden) {
      const status = await ask("status"), figures = onRing && await readFigures(status);
      if (mine !== polls) return;
      if (figures) drawFigures(figures);
      closed = false;
      show(status, status.problem);
      showCrawls(status.crawls);
      if (status.crawls.length < 2) listen();
    }
  } catch (error) {
    if (mine !== polls) return;
    if (error.status === 401) return onLocked();
    if (!closed) show(error.status ? null : last, error.message);
  }
  timer = setTimeout(poll, onRing && !closed ? 1000 : 4000);
}

function end(figures) {
  polls++;
  closed = true;
  drawFigures(figures);
  show(figures.status, figures.status.problem);
  clearTimeout(timer);
  timer = setTimeout(poll, 4000);
}

// A server that ends with its crawl gives its last figures to those who wait for them. A browser has only six
// connections to it, so one tab waits for all; or, where tabs cannot agree on one, those that are in sight.
async function listen() {
  if (listening) return;
  listening = true;
  const wait = async () => {
    let figures = null;
    while (!figures && !closed && (navigator.locks || !document.hidden)) figures = await ask("end");
    if (!figures) return;
    tabs.postMessage(figures);
    end(figures);
  };
  await (navigator.locks ? navigator.locks.request("ringcrawl-end", wait) : wait()).catch(() => pause(1000));
  listening = false;
}

export function watch(lock) {
  onLocked = lock;
  tabs.onmessage = (event) => end(event.data);
}
