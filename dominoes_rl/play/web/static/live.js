// A game that the visitor plays. The server answers a move with every position up to the next decision.

import { MISSING, Refusal, UNREACHABLE, get, post } from "./api.js";
import { byId, h, speak } from "./dom.js";
import { moveFocus, revealTable, show } from "./felt/table.js";
import { notify } from "./notices.js";
import { follow, openTab } from "./panel/panel.js";
import { positionChanged, usingKeys } from "./presses.js";
import { ask, pace } from "./settings.js";
import { headline, latestNews } from "./words.js";

const PAUSE = { open: 1600, lead: 900, lay: 850, pass: 900, draw: 420 }; // milliseconds after each kind of move

export class Live {
  #left = false;
  #busy = false;

  /** `revisit(hand, step)` steps through a finished hand, and `failed(error)` tells the player of one. */
  constructor(game, { revisit, failed }) {
    this.revisit = revisit;
    this.failed = failed;
    this.#unfold(game);
  }

  leave() {
    this.#left = true;
  }

  /** With `inPlace` the page doesn't scroll, since the same button may be pressed again. */
  async #send(route, body, { inPlace = false } = {}) {
    if (this.#busy || this.#left) return;
    this.#setBusy(true);
    notify("");
    if (!inPlace) revealTable();
    try {
      await this.#unfold(await post(`games/${this.game.id}/${route}`, { turn: this.game.turn, ...body }));
    } catch (error) {
      await this.#catchUp(error);
    }
  }

  /** Another tab may have moved, or only an answer was lost: the server knows where the game stands. */
  async #catchUp(error) {
    if (this.#left) return;
    this.#setBusy(true);
    try {
      const game = await get(`games/${this.game.id}`);
      const lost = game.turn === this.game.turn ? "That didn't reach the server. Try it again." : "";
      if (!this.#left) notify(error.status === UNREACHABLE ? lost : error.message);
      await this.#unfold(game);
    } catch (worse) {
      if (!this.#left) this.failed(worse, { playable: false });
    }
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
      await new Promise((resolve) => setTimeout(resolve, pace() * PAUSE[frame.events.at(-1)?.kind ?? "lead"]));
    }
  }

  #settle(frame) {
    const { game, revisit } = this;
    const over = frame.result?.champion != null;
    const next = over ? () => ask(false) : () => this.#send("deal", {});
    const coach = () => openTab("coach", { reveal: true, hand: null });
    const buttons = [
      h("button.primary", { id: "next", "data-key": "next", onclick: next }, over ? "Play again" : "Next hand"),
      h("button", { onclick: coach }, "What cost most?"),
      h("button", { onclick: () => revisit(frame.hand, 0) }, "Replay"),
    ];
    const inPlace = frame.moves[0]?.kind === "draw";
    const play = frame.result ? undefined : (action, more) => this.#send("moves", { action, ...more }, { inPlace });
    const behind = () => this.#busy || this.#catchUp(new Error("The game had moved on in another tab."));
    show(game, frame, { play, hint: coach, buttons, animate: pace() > 0 });
    follow({ game, frame, revisit, behind });
    this.#setBusy(false);
    if (game.obstacle) return this.failed(new Refusal(game.obstacle, MISSING));
    speak(frame.result ? headline(game, frame.result) : `Your turn. Open ends: ${frame.ends.join(" and ") || "none"}.`);
    positionChanged({ isResult: Boolean(frame.result) });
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
