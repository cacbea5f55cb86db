// Building the page. Strings only ever become text nodes, so nothing that was crawled can be markup.

export const $ = (id) => document.getElementById(id);
const present = (children) => children.flat(3).filter(Boolean);

export function el(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...present(children));
  return element;
}

export const set = Object.assign;

export function styled(element, properties) {
  for (const [name, value] of Object.entries(properties)) element.style.setProperty(name, value);
  return element;
}

const stops = (box) => [...box.querySelectorAll("a, button, input, select, [tabindex]")];

// The keyboard's place in a box, in a form that outlasts the box's content.
export function placeIn(box) {
  const all = stops(box), focused = document.activeElement, href = focused.getAttribute("href");
  return all.includes(focused) && {href, index: all.filter((stop) => stop.getAttribute("href") === href).indexOf(focused), among: all.indexOf(focused)};
}

export function returnTo(box, place) {
  if (!place) return;
  const all = stops(box), same = all.filter((stop) => stop.getAttribute("href") === place.href);
  (same[place.index] ?? all[place.among])?.focus({preventScroll: true});
}

// A click is lost if its target is replaced between the press and the release, so that box waits for the release.
let pressed = null;
const postponed = new Map();

function release() {
  pressed = null;
  for (const [id, children] of postponed) fill(id, children);
}

addEventListener("pointerdown", (event) => (pressed = event), true);
for (const name of ["click", "pointercancel", "contextmenu"]) addEventListener(name, () => setTimeout(release), true);
addEventListener("pointerup", () => setTimeout((then) => pressed === then && release(), 300, pressed));

// Leaves alone what has not changed, and keeps the keyboard's place in what has.
export function fill(id, ...children) {
  const box = $(id), next = box.cloneNode();
  if (box.contains(pressed?.target)) return void postponed.set(id, present(children));
  postponed.delete(id);
  next.append(...present(children));
  if (next.isEqualNode(box)) return;
  const place = placeIn(box);
  box.replaceChildren(...next.childNodes);
  returnTo(box, place);
}

// Shows every value of the address, also one that its control would not have offered.
export function setControls(form, given) {
  for (const control of form.querySelectorAll("[name]")) {
    const value = given[control.name] ?? "";
    if (control.type === "checkbox") {
      control.checked = Boolean(value);
      continue;
    }
    control.querySelector(".given")?.remove();
    if (control.dataset.type) control.type = control.dataset.type;
    control.value = value;
    if (control.value === value) continue;
    if (control.options) control.append(set(el("option.given", value), {value}));
    else control.type = "text";
    control.value = value;
  }
}

// Of several crawls, the one that the page is about. Links and requests keep to it.
export const currentCrawl = () => new URLSearchParams(location.search).get("crawl");

export function address(view, parameters = {}) {
  const pairs = Object.entries({crawl: currentCrawl(), ...parameters}).filter(([, value]) => value);
  return pairs.length ? `${view}?${new URLSearchParams(pairs)}` : view;
}

// `spans` count code points, and are in order.
export function marked(text, spans) {
  const characters = [...text], parts = [];
  let done = 0;
  for (const [start, end] of spans) {
    if (end <= done) continue;
    parts.push(characters.slice(done, Math.max(done, start)).join(""), el("mark", characters.slice(Math.max(done, start), end).join("")));
    done = end;
  }
  return [...parts, characters.slice(done).join("")];
}

export const link = (spec, text, view, parameters) => set(el(spec, text), {href: address(view, parameters)});

export function outside(text, url) {
  if (!/^https?:\/\//.test(url)) return el("span", text);
  return set(el("a", text), {href: url, rel: "noopener noreferrer", target: "_blank"});
}

export function table(head, rows) {
  const cell = (tag, column, content) => el([tag, ...head[column].split(".").slice(1)].join("."), content);
  return el("table",
    el("thead", el("tr", head.map((name, column) => cell("th", column, name.split(".")[0])))),
    el("tbody", rows.map((row) => el("tr", row.map((content, column) => cell("td", column, content))))));
}

const TONES = {
  good: ["up", "running", "crawling", "fetched"],
  warn: ["leaving", "unreachable", "sick", "degraded", "paused", "waiting", "retrying", "refused", "connecting"],
  bad: ["dead", "lost", "stalled", "failed", "no answer"],
};
export const tone = (word) => Object.keys(TONES).find((name) => TONES[name].includes(word)) ?? "plain";
export const state = (word) => el(`span.state.${tone(word)}`, word);
export const sentence = (text) => (/^[a-z]{2,} /.test(text) ? text[0].toUpperCase() + text.slice(1) : text);
export const coded = (text) => text.split("`").map((part, index) => (index % 2 ? el("code", part) : part));
export const notice = (kind, text) => el(`p.notice.${kind}`, coded(sentence(text)));
export const empty = (text) => el("p.empty", text);
export const number = (value) => value.toLocaleString("en", {maximumFractionDigits: value < 1 ? 2 : value < 100 ? 1 : 0});
export const pace = (value) => value.toLocaleString("en", {minimumFractionDigits: 1, maximumFractionDigits: 1});
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (part) => (part > 0 && part < 0.005 ? "<1%" : `${Math.round(100 * part)}%`);

// Times are written in one way: 2025-03-31 14:05:09 in the viewer's zone, without the day if that is today.
const written = (time) => new Date(time).toLocaleString("sv", {dateStyle: "short", timeStyle: "medium"});
export const moment = (time) => written(time).replace(written(Date.now()).slice(0, 11), "");
// A page's date is a day in UTC, as the filters take it. Most are given without a time, and so have no zone.
export const day = (iso) => iso.slice(0, 10);
