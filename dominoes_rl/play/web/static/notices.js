// Telling the player that something is amiss, for as long as it is.

import { byId, fill, h } from "./dom.js";

const SIGN_AFTER = 700; // milliseconds
const MESSAGE_AFTER = 10_000;
const SIGN = "Waiting for an answer…";
const MESSAGE = "No answer yet: an agent is slow, or the server is stuck. Its terminal may say why.";

/** A line above the felt, until the player does something else. `offered` is a button to go with it. */
export function notify(message, offered) {
  byId("notice").hidden = !message;
  fill(byId("notice"), h("p", { role: "alert" }, message), offered,
    h("button.dismiss", { "aria-label": "Dismiss", onclick: () => notify("") }, "×"));
  if (message) byId("notice").scrollIntoView({ block: "nearest" });
}

/** A card in place of the prompt, when play can't go on. No message takes it away. */
export function interrupt(message, ...buttons) {
  byId("trouble").hidden = !message;
  fill(byId("trouble"), message && [h("p", { role: "alert" }, message), h("div.actions", buttons)]);
  byId("table").classList.toggle("interrupted", Boolean(message));
  for (const id of ["hand", "ends"]) byId(id).inert = Boolean(message);
  if (message) byId("table").ariaBusy = false;
}

const waits = new Map(); // what each slow request has to say

/** Shows a sign while an answer is slow to come, and then a message. */
export async function whileWaiting(answer) {
  const say = (text) => drawWaits(waits.set(answer, text));
  const timers = [setTimeout(say, SIGN_AFTER, SIGN), setTimeout(say, MESSAGE_AFTER, MESSAGE)];
  try {
    return await answer;
  } finally {
    timers.forEach(clearTimeout);
    if (waits.delete(answer)) drawWaits(waits);
  }
}

function drawWaits(slow) {
  const [oldest = ""] = slow.values();
  for (const sign of document.querySelectorAll(".waiting")) sign.textContent = oldest;
}
