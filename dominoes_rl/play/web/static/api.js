// Talking to the server.

import { whileWaiting } from "./notices.js";

export const [UNREACHABLE, MISSING, STALE] = [0, 404, 409];

export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

let isAway = false;
const listeners = [];

/** Calls `listener` at the first answer after a request that got none, so that it can take back its message. */
export const whenBack = (listener) => listeners.push(listener);

export async function request(method, path, body, signal) {
  const isFile = body instanceof Blob;
  const headers = { "X-Dominoes": "1", "Content-Type": `application/${isFile ? "octet-stream" : "json"}` };
  let response, text;
  try {
    response = await fetch(`api/${path}`, { method, headers, signal, body: isFile ? body : JSON.stringify(body) });
    text = await response.text();
  } catch {
    isAway = true;
    throw new Refusal("The server isn't answering. Is dominoes-rl serve still running?", UNREACHABLE);
  }
  if (isAway) {
    isAway = false;
    listeners.forEach((listener) => listener());
  }
  if (response.ok) return text;
  const reply = response.headers.get("Content-Type") === "application/json" ? JSON.parse(text) : {};
  throw new Refusal(reply.detail ?? `The server answered ${response.status}.`, response.status);
}

/** For what the game doesn't wait on, and so needs no sign on the felt. */
export const getQuietly = async (path) => JSON.parse(await request("GET", path));
export const get = (path) => whileWaiting(getQuietly(path));
export const post = async (path, body) => JSON.parse(await whileWaiting(request("POST", path, body)));
