// Runs before the page's scripts, in a world that they cannot touch. Keeps the page in its tab, and reads it.
const targets = new Set();
let mutations = 0;

globalThis.navigation?.addEventListener("navigate", (event) => {
  if (event.destination.sameDocument || window !== top) return;
  event.preventDefault();
  if (!event.formData && targets.size < 20) targets.add(event.destination.url);
});

new MutationObserver(() => mutations++).observe(document, { subtree: true, childList: true, characterData: true });

function changes() {
  return document.readyState === "loading" ? -1 : mutations;
}

// What is shown inside a node: a shadow tree in place of its host's children, and those in place of their slots.
function shown(node) {
  const assigned = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
  return assigned.length ? assigned : (node.shadowRoot ?? node).childNodes;
}

// The page as HTML, cut just beyond `limit` characters. `opened` are the URLs of the windows that it asked for.
function read(url, opened, limit) {
  const inert = document.implementation.createHTMLDocument("");
  const root = inert.importNode(document.documentElement, false);
  for (const stack = [[document.documentElement, root]]; stack.length; ) {
    const [node, copy] = stack.pop();
    for (const child of withDropped(node, [...shown(node)])) {
      if (child.localName !== "noscript") stack.push([child, copy.appendChild(inert.importNode(child, false))]);
    }
  }
  const [head, body] = ["head", "body"].map((name) => root.querySelector(name) ?? root);
  const element = (name, properties) => Object.assign(inert.createElement(name), properties);
  const elsewhere = (target) => target.startsWith("http") && target.split("#")[0] !== url;
  // A router may have changed the address, and with it what relative links mean.
  if (elsewhere(location.href)) {
    head.prepend(element("base", { href: document.baseURI }));
    opened.push(location.href);
  }
  for (const href of opened.filter(elsewhere)) body.append(element("a", { href }));
  const refreshes = [...root.querySelectorAll("meta[http-equiv=refresh i]")].map((meta) =>
    URL.parse(meta.content.replace(/^[\d\s.;,]*(url\s*=\s*)?['"]?|['"]$/gi, ""), document.baseURI)?.href,
  );
  for (const target of [...targets].filter((each) => elsewhere(each) && !refreshes.includes(each))) {
    head.append(element("meta", { httpEquiv: "refresh", content: `0; url=${target}` }));
  }
  return `<!DOCTYPE html>\n${root.outerHTML}`.slice(0, limit + 1).toWellFormed();
}
