// The keyboard. The keys work wherever the focus is, unless a dialog is open.

import { chooseEnd, chooseStuckMove, moveFocus, putDown } from "./felt/table.js";
import { openTab, toggleCoach } from "./panel/panel.js";
import { ask } from "./settings.js";

/** `reel()` is the replay on the table, if there is one. */
export function listenForKeys(reel, help) {
  const step = (by) => (reel() ? reel().nudge(by) : moveFocus(by));
  const actions = new Map(Object.entries({
    arrowleft: () => step(-1),
    arrowright: () => step(1),
    escape: putDown,
    d: chooseStuckMove,
    p: () => (reel() ? reel().toggle() : chooseStuckMove()),
    h: toggleCoach,
    m: () => openTab("moves"),
    t: () => openTab("teaching"),
    n: () => ask(false),
    "?": help,
  }));
  addEventListener("keydown", (event) => {
    const { key } = event;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.repeat && /^(Enter|\w)$/.test(key)) return event.preventDefault(); // a held key acts once
    if (document.querySelector("dialog[open]")) return;
    const action = /^\d$/.test(key) ? () => chooseEnd(Number(key)) : actions.get(key.toLowerCase());
    if (!action) return;
    event.preventDefault();
    action();
  });
}
