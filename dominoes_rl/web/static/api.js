// Talking to the server, and what the browser remembers between visits.

export class Refusal extends Error {
  constructor(message, status) {
    super(message.charAt(0).toUpperCase() + message.slice(1));
    this.status = status;
  }
}

export async function request(method, path, body) {
  const isFile = body instanceof Blob;
  const headers = { "X-Dominoes": "1", "Content-Type": `application/${isFile ? "octet-stream" : "json"}` };
  let response;
  try {
    response = await fetch(`api/${path}`, { method, headers, body: isFile ? body : JSON.stringify(body) });
  } catch {
    throw new Refusal("The table isn't answering. Is dominoes-rl serve still running?", 0);
  }
  if (response.ok) return response;
  const reply = await response.json().catch(() => ({}));
  throw new Refusal(reply.detail ?? `The server answered ${response.status}.`, response.status);
}

export const get = async (path) => (await request("GET", path)).json();
export const post = async (path, body) => (await request("POST", path, body)).json();

// A tab's own memory comes first, so that two tabs can keep a game each. Browsers may forbid storage.
export function recall(name) {
  try {
    return JSON.parse(sessionStorage.getItem(`dominoes-${name}`) ?? localStorage.getItem(`dominoes-${name}`));
  } catch {
    return null;
  }
}

export function remember(name, value, { lasting = true } = {}) {
  try {
    sessionStorage.setItem(`dominoes-${name}`, JSON.stringify(value));
    if (lasting) localStorage.setItem(`dominoes-${name}`, JSON.stringify(value));
  } catch {
    // Without storage the game still plays, until a reload.
  }
}
