// Runs beside watch.js. Scrolls the page and its boxes to their ends, and keeps the rows that lists drop meanwhile.
const reached = new Map(); // for each box that scrolls, how far down it has been sent
const dropped = new Map(); // for each list, the rows that it has dropped, by their content
const dropWatcher = new MutationObserver(noteDrops);
let boxes = [];
let surveyed = -1; // `mutations` when the boxes were last looked for
let largest = []; // each measure of the page's size, at its highest so far
let firstScreen; // its texts before any scrolling
let touched = false; // it has been scrolled, or told so
let untouched = 0; // `mutations` until then
let careful = false; // it drops rows, so it is given time to draw each screen
let answered = new Map(); // `reached` when the page last changed
let rewinding = false;

const contentOf = (node) => `${node.textContent.trim()}${node.querySelector?.("img")?.src ?? ""}`;
const endOf = (box) => box.scrollHeight - box.clientHeight;
const screenOf = (box) => Math.max(0.9 * Math.min(box.clientHeight, innerHeight), 50);
const pageBox = () => document.scrollingElement ?? document.documentElement;

function inView(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

function elementsIn(root) {
  const all = [...root.querySelectorAll("*")];
  const shadows = all.filter((each) => each.shadowRoot).map((each) => each.shadowRoot);
  return all.concat(shadows.flatMap(elementsIn));
}

function textsOf(elements) {
  const nodes = elements.flatMap((each) => [...each.childNodes]).filter((node) => node instanceof Text);
  return new Set(nodes.map((node) => node.data.trim()).filter((text) => /\p{L}/u.test(text)));
}

// A row goes from the front of a list of its like, or is emptied out of sight. A placeholder does neither.
function noteDrops(records) {
  if (rewinding) return;
  for (const { target: list, removedNodes, previousSibling, nextSibling } of records) {
    if (!(list instanceof Element && list.isConnected)) continue;
    const rows = [...removedNodes].filter((row) => !row.isConnected && contentOf(row));
    if (!rows.length) continue;
    const emptied = !contentOf(list) && list.offsetHeight > 0 && list.getBoundingClientRect().bottom < innerHeight / 2;
    const first = !previousSibling || !contentOf(previousSibling) || previousSibling === list.firstElementChild;
    const among = rows.length > 1 || nextSibling || dropped.has(list);
    const alike = (row) => [...list.children].some((each) => each.localName === row.localName);
    const scrolled = () => boxes.some((box) => box.scrollTop > 0 && box.contains(list));
    if (!emptied && !(first && among && list.scrollHeight > innerHeight / 4 && scrolled())) continue;
    for (const row of emptied ? rows : rows.filter(alike)) {
      if (!dropped.has(list)) dropped.set(list, new Map());
      dropped.get(list).set(contentOf(row), row.cloneNode(true));
    }
  }
}

function withDropped(node, children) {
  if (!dropped.has(node)) return children;
  const present = new Set(children.map(contentOf));
  return [...dropped.get(node)].flatMap(([content, row]) => (present.has(content) ? [] : [row])).concat(children);
}

// Finds the boxes anew. Returns whether the page has grown.
function survey() {
  const all = elementsIn(document);
  const scrolls = (each) => endOf(each) > 1 && /auto|scroll/.test(getComputedStyle(each).overflowY);
  boxes = [...all.filter((each) => each !== pageBox() && scrolls(each)), pageBox()];
  for (const root of [document, ...all.flatMap((each) => each.shadowRoot ?? [])]) {
    dropWatcher.observe(root, { subtree: true, childList: true });
  }
  firstScreen ??= textsOf(all.slice(0, 2000).filter((each) => each.offsetHeight && inView(each)));
  const rows = [...dropped.values()].reduce((sum, each) => sum + each.size, 0);
  const size = [boxes.reduce((sum, box) => sum + box.scrollHeight, 0), all.length + rows];
  const grown = touched && size.some((measure, n) => measure > largest[n]);
  largest = size.map((measure, n) => Math.max(measure, largest[n] ?? 0));
  return grown;
}

// Whether much of the first screen is nowhere to be found, as in a list that writes new text into its old rows.
function hasLostTop() {
  const lists = [...dropped].filter(([list]) => list.isConnected);
  const rows = lists.flatMap(([, each]) => [...each.values()]);
  const kept = textsOf([document, ...rows].flatMap((root) => (root.children ? [root, ...elementsIn(root)] : [])));
  for (const row of rows) kept.add(row.textContent.trim());
  return [...firstScreen].filter((each) => !kept.has(each)).length >= 3;
}

async function send(box, top) {
  reached.set(box, top);
  box.scrollTo({ top, behavior: "instant" });
  touched = true;
  await new Promise((done) => {
    requestAnimationFrame(() => setTimeout(done));
    setTimeout(done, 200);
  });
}

// Goes on until the page changes: a screen a frame if a script is `listening`, else straight to the end.
async function scrollOn(listening) {
  const changed = surveyed !== mutations;
  surveyed = mutations;
  if (!touched) untouched = mutations;
  const grown = (changed || !boxes.every((box) => box.isConnected)) && survey();
  const rushed = boxes.filter((box) => reached.get(box) - (answered.get(box) ?? 0) > 1.5 * screenOf(box));
  rewinding = !careful && dropped.size > 0 && rushed.length > 0;
  careful ||= dropped.size > 0;
  if (rewinding) {
    for (const box of rushed) await send(box, answered.get(box) ?? 0);
  } else if (grown) {
    for (const box of boxes) reached.set(box, Math.min(reached.get(box) ?? 0, box.scrollTop));
  }
  if (changed) answered = new Map(reached);
  const left = boxes.filter((box) => (reached.get(box) ?? 0) < endOf(box) - 1);
  const box = left.find((each) => each === pageBox() || inView(each)) ?? left[0];
  if (box && !rewinding) {
    const stride = listening ? screenOf(box) : Infinity;
    const until = performance.now() + (careful || (box === pageBox() && left.length > 1) ? 0 : 300);
    do await send(box, Math.min(endOf(box), (reached.get(box) ?? 0) + stride));
    while (surveyed === mutations && reached.get(box) < endOf(box) - 1 && performance.now() < until);
  } else if (!box && listening && (grown || !touched)) {
    // Without its images, a page may be too short to scroll.
    touched = true;
    document.dispatchEvent(new Event("scroll", { bubbles: true }));
  }
  const lost = !box && mutations > untouched && boxes.some((each) => reached.get(each) > 0) && hasLostTop();
  const size = grown ? new Blob([document.documentElement.outerHTML]).size : 0;
  return { moved: Boolean(box), grown, careful, size, lost };
}
