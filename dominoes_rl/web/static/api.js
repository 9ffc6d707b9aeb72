// Talking to the server.

import { whileWaiting } from "./notices.js";

export const [UNREACHABLE, MISSING, STALE] = [0, 404, 409];

export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export async function request(method, path, body, signal) {
  const isFile = body instanceof Blob;
  const headers = { "X-Dominoes": "1", "Content-Type": `application/${isFile ? "octet-stream" : "json"}` };
  let response, text;
  try {
    response = await fetch(`api/${path}`, { method, headers, signal, body: isFile ? body : JSON.stringify(body) });
    text = await response.text();
  } catch {
    throw new Refusal("The server isn't answering. Is dominoes-rl serve still running?", UNREACHABLE);
  }
  if (response.ok) return text;
  const reply = response.headers.get("Content-Type") === "application/json" ? JSON.parse(text) : {};
  throw new Refusal(reply.detail ?? `The server answered ${response.status}.`, response.status);
}

export const get = async (path) => JSON.parse(await whileWaiting(request("GET", path)));
export const post = async (path, body) => JSON.parse(await whileWaiting(request("POST", path, body)));
