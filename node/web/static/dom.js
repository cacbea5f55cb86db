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

// Leaves alone what has not changed, and keeps the keyboard's place in what has.
export function fill(id, ...children) {
  const box = $(id), next = box.cloneNode();
  next.append(...present(children));
  if (next.isEqualNode(box)) return;
  const stops = () => [...box.querySelectorAll("a, button, [tabindex]")];
  const focused = stops().indexOf(document.activeElement);
  box.replaceChildren(...next.childNodes);
  stops()[focused]?.focus({preventScroll: true});
}

export function address(view, parameters = {}) {
  const query = String(new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)));
  return query ? `${view}?${query}` : view;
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
  warn: ["leaving", "unreachable", "paused", "waiting", "retrying", "refused", "connecting"],
  bad: ["dead", "failed", "no answer"],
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
export const day = (time) => new Date(time).toLocaleDateString("en", {dateStyle: "medium"});
