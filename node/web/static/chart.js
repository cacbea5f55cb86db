// A figure over time. The plot stretches to its box; the labels are plain text beside it.

import {el, empty, fill, moment, number, set} from "./dom.js";

function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * [1, 2, 3, 4, 6, 8, 10].find((step) => step * unit >= value);
}

// `points` are pairs of seconds since 1970 and a value. With `seconds`, each is a period of that length.
export function chart(id, points, {seconds = 0, note = "", nothing}) {
  if (points.length < (seconds ? 1 : 2)) return fill(id, empty(nothing));
  const first = points[0][0], span = points.at(-1)[0] + seconds - first;
  const peak = Math.max(...points.map(([, value]) => value)), top = roundUp(peak || 2);
  const at = (time, value) => `${(1000 * (time - first) / span).toFixed(1)},${(100 - 100 * value / top).toFixed(1)}`;
  const line = points.map(([time, value]) => at(time, value) + (seconds ? ` ${at(time + seconds, value)}` : "")).join(" ");
  const clock = (time) => el("span", moment(1000 * time));
  const short = (value) => el("span", value < 10_000 ? number(value) : value.toLocaleString("en", {notation: "compact"}));
  fill(id,
    set(el("div.scale", [top, top / 2, 0].map(short)), {ariaHidden: "true"}),
    shape("svg", {viewBox: "0 0 1000 100", preserveAspectRatio: "none", role: "img", "aria-label": `At most ${number(peak)}`},
      shape("path", {class: "grid", d: "M0,0H1000M0,50H1000M0,100H1000"}),
      shape("polygon", {points: `0,100 ${line} 1000,100`}),
      shape("polyline", {points: line})),
    el("div.times", clock(first), el("span", note), clock(first + span)));
}
