// Records files: opening one, and downloading one.

import { post, request } from "./api.js";
import { h } from "./dom.js";
import { recall, remember } from "./memory.js";
import { whileWaiting } from "./notices.js";

let opened = recall("file"); // in base64. A copy outlasts a reload, and any change to the file on disk.

export async function readFile(file, limit) {
  if (file.size > limit) {
    throw new Error(`${file.name} is over ${limit / 2 ** 20} MB. Each line is a match: copy some to a smaller file.`);
  }
  const bytes = await file.arrayBuffer().catch(() => {
    throw new Error(`${file.name} can't be read. It may have changed since you chose it, so open it again.`);
  });
  return btoa(Array.from(new Uint8Array(bytes), (byte) => String.fromCharCode(byte)).join(""));
}

/** One match of a file that `readFile` gave, or of the file last opened. */
export async function openMatch(match, content = opened) {
  const bytes = Uint8Array.from(atob(content), (letter) => letter.charCodeAt(0));
  const reply = await post(`replays?match=${match}`, new Blob([bytes]));
  remember("file", (opened = content), { lasting: false });
  return reply;
}

export async function download(game) {
  const record = await whileWaiting(request("GET", `games/${game.id}/record`));
  const href = URL.createObjectURL(new Blob([record], { type: "application/jsonl" }));
  h("a", { href, download: "dominoes.jsonl" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
