// A game that the visitor plays. The server answers a move with every position up to the next decision.

import { get, post } from "./api.js";
import { byId, h, notify, speak } from "./dom.js";
import { follow, openTab, toggleCoach } from "./panel.js";
import { ask, pace } from "./settings.js";
import { moveFocus, show } from "./table.js";
import { headline, latestNews } from "./words.js";

const PAUSE = { open: 900, lay: 850, pass: 900, draw: 420 }; // milliseconds after each kind of move
const DOUBLE_CLICK = 350; // milliseconds

let usingKeys = false;
addEventListener("keydown", () => (usingKeys = true), true);
addEventListener("pointerdown", () => (usingKeys = false), true);

// An answer can arrive between the halves of a double click, and the second half must not act on it.
let lastClick = -Infinity;
byId("table").addEventListener("click", (event) => {
  if (event.target.closest("#transport")) return;
  if (event.detail > 1 && event.timeStamp - lastClick < DOUBLE_CLICK) event.stopPropagation();
  else lastClick = event.timeStamp;
}, true);

export class Live {
  #left = false;
  #busy = false;

  /** `revisit(hand, step)` steps through a finished hand. */
  constructor(game, revisit) {
    this.game = game;
    this.revisit = revisit;
    this.#unfold(game);
  }

  leave() {
    this.#left = true;
  }

  async #send(route, body) {
    if (this.#busy) return;
    this.#setBusy(true);
    notify("");
    const path = `games/${this.game.id}`;
    let game;
    try {
      game = await post(`${path}/${route}`, { turn: this.game.turn, ...body });
    } catch (error) {
      // Another tab may have moved, or only the answer was lost: the server knows where the game stands.
      notify(error.message);
      game = await get(path).catch(() => ({ ...this.game, frames: this.game.frames.slice(-1) }));
    }
    await this.#unfold(game);
  }

  async #unfold(game) {
    this.game = game;
    for (const frame of game.frames) {
      if (this.#left) return;
      this.#setBusy(true);
      speak(latestNews(game, frame));
      if (frame === game.frames.at(-1)) return this.#settle(frame);
      if (!pace()) continue;
      show(game, frame, { animate: true });
      follow({ game, frame, passing: true });
      await new Promise((resolve) => setTimeout(resolve, pace() * PAUSE[frame.events.at(-1)?.kind ?? "open"]));
    }
  }

  #settle(frame) {
    const { game, revisit } = this;
    const over = frame.result?.champion != null;
    const next = over ? () => ask(false) : () => this.#send("deal", {});
    const buttons = [
      h("button.primary", { id: "next", "data-key": "next", onclick: next }, over ? "Play again" : "Next hand"),
      h("button", { onclick: () => openTab("coach", { reveal: true }) }, "What cost most?"),
      h("button", { onclick: () => revisit(frame.hand, 0) }, "Replay"),
    ];
    const play = frame.result ? undefined : (action) => this.#send("moves", { action });
    show(game, frame, { play, hint: toggleCoach, buttons, animate: pace() > 0 });
    follow({ game, frame, revisit });
    speak(frame.result ? headline(game, frame.result) : `Your turn. Open ends: ${frame.ends.join(" and ") || "none"}.`);
    this.#setBusy(false);
    if (usingKeys && document.activeElement === document.body) {
      if (frame.result) byId("next").focus();
      else moveFocus(1);
    }
  }

  #setBusy(busy) {
    this.#busy = busy;
    byId("table").ariaBusy = busy;
  }
}
