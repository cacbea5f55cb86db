// The token is kept for this origin alone and travels only in a header: never in a cookie, a query or a Referer.

import {address} from "./dom.js";

const KEY = "ringcrawl-token";

export const hasToken = () => localStorage.getItem(KEY) !== null;
export const keepToken = (token) => localStorage.setItem(KEY, token.trim().replace(/[^!-~]/g, "?"));

export async function ask(name, parameters) {
  const headers = hasToken() ? {Authorization: `Bearer ${localStorage.getItem(KEY)}`} : {};
  let response, body;
  try {
    response = await fetch(address(`api/${name}`, parameters), {headers, signal: AbortSignal.timeout(60_000)});
    body = await response.json();
  } catch {
    throw new Error("the page’s server does not answer. If its crawl has ended, ringcrawl web serves it again");
  }
  if (!response.ok) throw Object.assign(new Error(body.error), {status: response.status});
  return body;
}
