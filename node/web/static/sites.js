// The sites that this viewer prefers or hides. They are kept in the browser, and sent along with each search.

import {el, fill, set} from "./dom.js";

const KEY = "ringcrawl-sites", MOST = 200;
const WORDS = {prefer: ["Prefer this site", "Preferred"], hide: ["Hide this site", "Hidden"]};

function read() {
  try {
    return new Map(JSON.parse(localStorage.getItem(KEY)));
  } catch {
    return new Map();
  }
}

const named = (choice) => [...read()].filter(([, chosen]) => chosen === choice).map(([site]) => site);
export const siteChoices = () => ({prefer: named("prefer").join(","), hide: named("hide").join(",")});

function button(text, site, choice) {
  return set(el("button.quiet-link", text), {value: JSON.stringify([site, choice]), name: "site-choice", type: "button"});
}

export function siteButtons(url) {
  const site = new URL(url).hostname, chosen = read().get(site);
  return Object.entries(WORDS).map(([choice, [text, done]]) =>
    (choice === chosen ? el("span.quiet", `${done} site`) : named(choice).length < MOST && button(text, site, choice)));
}

export function showSites() {
  fill("sites", Object.entries(WORDS).map(([choice, [, done]]) => named(choice).length && [
    el("h2", `${done} sites`),
    el("ul", named(choice).map((site) => el("li", el("span", site), set(button("Undo", site, null), {ariaLabel: `Undo for ${site}`}))))]));
}

export function onSiteChoice(changed) {
  addEventListener("click", ({target}) => {
    if (target.name !== "site-choice") return;
    const [site, choice] = JSON.parse(target.value), sites = read();
    if (choice) sites.set(site, choice);
    else sites.delete(site);
    localStorage.setItem(KEY, JSON.stringify([...sites]));
    changed();
  });
}
