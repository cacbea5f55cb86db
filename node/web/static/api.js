// The token is kept for this origin alone and travels only in a header: never in a cookie, a query or a Referer.

import {address} from "./dom.js";

const KEY = "ringcrawl-token";
const SILENT = "the page’s server does not answer. If its command has ended, `ringcrawl web` serves the page again";

// An error has a status only if the server itself answered.
export async function ask(name, parameters, token = localStorage.getItem(KEY)) {
  const headers = token === null ? {} : {Authorization: `Bearer ${token}`};
  let response, body;
  try {
    response = await fetch(address(`api/${name}`, parameters), {headers, signal: AbortSignal.timeout(60_000)});
    body = await response.json();
  } catch {
    throw new Error(SILENT);
  }
  if (!response.ok) throw Object.assign(new Error(body.error), {status: response.status});
  return body;
}

export const mayPass = (error) => !error.status || error.status === 429 || error.status === 503;
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

// Returns false if the token is refused. It never replaces another unless the server has accepted it.
export async function offerToken(text) {
  const token = text.trim().replace(/[^!-~]/g, "?");
  const status = await ask("status", {}, token).then(() => 200, (error) => error.status);
  if (status ? status !== 401 : localStorage.getItem(KEY) === null) localStorage.setItem(KEY, token);
  return status !== 401;
}
