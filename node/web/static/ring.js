// The ring. Its rim shows every range in its owner's colour. Inside, each node has a lane, so that ownership reads
// without colour, and a range that changes hands slides from one lane to another.

import {$} from "./dom.js";

const SIZE = 2 ** 32, COLOURS = 12, SLIDE = 2200, MARKED = 30_000;
const THINNEST = SIZE / 1200; // about a pixel
const BLURRED = 1400; // with more ranges, the rim's colours would run together, so it shows one node at a time
const seats = new Map(); // a node keeps its colour while the page is open
let lanes = [], pieces = [], changed = -Infinity, picked = null, frame = 0;

export function colourOf(name) {
  if (!seats.has(name)) seats.set(name, seats.size);
  return `--node-${seats.get(name) % COLOURS}`;
}

// Cuts two lists of ranges at each other's ends.
function overlay(before, after) {
  const result = [];
  for (let i = 0, j = 0, start = 0; i < before.length && j < after.length;) {
    const end = Math.min(before[i][1], after[j][1]);
    if (end > start) result.push({start, end, from: before[i][2], to: after[j][2]});
    if (before[i][1] === end) i++;
    if (after[j][1] === end) j++;
    start = end;
  }
  return result;
}

export function setMembers(nodes) {
  lanes = nodes;
  redraw();
}

// Returns what moved, if anything did.
export function setRanges(ranges, afresh) {
  if (afresh) pieces = [];
  const before = pieces.length ? pieces.map((piece) => [piece.start, piece.end, piece.to]) : ranges;
  const next = overlay(before, ranges), moved = next.filter((piece) => piece.from !== piece.to);
  if (moved.length || !pieces.length || !ranges.length) pieces = next;
  if (!moved.length) return null;
  changed = performance.now();
  setTimeout(redraw, MARKED + 50);
  const names = (side) => [...new Set(moved.map((piece) => piece[side]))].sort();
  return {part: moved.reduce((sum, piece) => sum + piece.end - piece.start, 0) / SIZE, from: names("from"), to: names("to")};
}

export function pick(name) {
  picked = name;
  redraw();
}

function redraw() {
  frame ||= requestAnimationFrame(draw);
}

function draw() {
  frame = 0;
  const canvas = $("dial"), pixels = Math.round(canvas.clientWidth * Math.max(2, devicePixelRatio));
  if (!pixels) return;
  canvas.width = canvas.height = pixels;
  const pen = canvas.getContext("2d"), style = getComputedStyle(canvas), inks = {};
  pen.setTransform(0, -pixels / 2, pixels / 2, 0, pixels / 2, pixels / 2); // a radius of 1, with 0 at the top
  const arc = (radius, width, start, end, ink, alpha = 1) => {
    pen.strokeStyle = inks[ink] ??= style.getPropertyValue(ink);
    pen.lineWidth = width;
    pen.globalAlpha = alpha;
    pen.beginPath();
    pen.arc(0, 0, radius, 2 * Math.PI * start / SIZE, 2 * Math.PI * end / SIZE);
    pen.stroke();
  };
  const pitch = Math.min(0.11, 0.48 / lanes.length), width = 0.8 * pitch;
  const radii = new Map(lanes.map((node, index) => [node.name, 0.87 - pitch * (index + 0.5)]));
  const silent = new Set(lanes.filter((node) => node.state === "unreachable").map((node) => node.name));
  const strength = (name) => (picked && picked !== name ? 0.12 : silent.has(name) ? 0.3 : 1);
  for (const node of lanes) {
    pen.setLineDash(node.share ? [] : [0.015, 0.02]);
    if (node.share) arc(radii.get(node.name), width, 0, SIZE, colourOf(node.name), 0.1);
    else arc(radii.get(node.name), 0.006, 0, SIZE, "--quiet", 0.7);
  }
  pen.setLineDash([]);
  const age = performance.now() - changed;
  const time = matchMedia("(prefers-reduced-motion: reduce)").matches ? 1 : Math.min(1, age / SLIDE);
  const eased = time * time * (3 - 2 * time);
  const legible = pieces.length <= BLURRED;
  if (!legible) arc(0.92, 0.04, 0, SIZE, "--line");
  for (const {start, end, from, to} of pieces) {
    const way = from === to ? 1 : eased, origin = radii.get(from) ?? 0.92, goal = radii.get(to) ?? 0.92;
    for (const [name, alpha] of way < 1 ? [[from, 1], [to, way]] : [[to, 1]]) {
      arc(origin + way * (goal - origin), width, start, Math.max(end, start + THINNEST), colourOf(name), alpha * strength(name));
      if (legible || name === picked) arc(0.92, 0.04, start, end, colourOf(name), alpha * strength(name));
    }
    if (from !== to && age < MARKED) arc(0.975, 0.025, start, end, "--ink");
  }
  if (time < 1) redraw();
}

new ResizeObserver(redraw).observe($("dial"));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
