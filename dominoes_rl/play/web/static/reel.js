// Stepping through finished hands, with every tile face up: a saved game, or agents playing each other.

import { MISSING, Refusal, get, post } from "./api.js";
import { byId, fill, h, speak } from "./dom.js";
import { revealTable, show } from "./felt/table.js";
import { notify } from "./notices.js";
import { follow } from "./panel/panel.js";
import { pace } from "./settings.js";
import { headline, latestNews } from "./words.js";

export class Reel {
  #frames = [];
  #hand = 0;
  #step = 0;
  #running = false;
  #loading = false;
  #failing = false;
  #timer = null;
  #errand = 0; // counts the fetches, so that a late answer is dropped

  /** `moved(hand, step)` hears of each position shown, and `failed(error)` tells the player of one. */
  constructor(game, { hand = 0, step = 0, running = false }, { moved, failed }) {
    this.game = game;
    this.moved = moved;
    this.failed = failed;
    this.#running = running;
    byId("step-back").onclick = () => this.nudge(-1);
    byId("step-on").onclick = () => this.nudge(1);
    byId("run").onclick = () => this.toggle();
    byId("step").oninput = (event) => this.#jump(this.#hand, Number(event.target.value));
    byId("hand-number").onchange = (event) => this.#jump(Number(event.target.value), 0);
    this.#go(hand, step);
  }

  leave() {
    clearTimeout(this.#timer);
    this.#errand += 1;
  }

  toggle() {
    this.#running = !this.#running;
    if (this.#loading) return;
    if (!this.#running) this.#go(this.#hand, this.#step);
    else if (this.#atTheEnd()) this.#go(0, 0);
    else this.#advance(1);
  }

  nudge(by) {
    this.#running = false;
    this.#advance(by);
  }

  #jump(hand, step) {
    revealTable();
    this.#running = false;
    this.#go(hand, step);
  }

  #atTheEnd() {
    const more = this.#hand + 1 < this.game.finished || (this.game.mode === "watch" && !this.game.over);
    return this.#step === this.#frames.length - 1 && !more;
  }

  #advance(by) {
    if (this.#loading || !this.#frames.length) return; // there is no position yet to step from
    const step = this.#step + by;
    if (step < 0) this.#go(Math.max(this.#hand - 1, 0), this.#hand ? Infinity : 0);
    else if (step < this.#frames.length || this.#atTheEnd()) this.#go(this.#hand, step, by > 0);
    else this.#go(this.#hand + 1, 0);
  }

  async #go(hand, step, animate = false) {
    this.leave();
    if (hand !== this.#hand || !this.#frames.length) {
      const errand = this.#errand;
      byId("table").ariaBusy = this.#loading = true;
      const frames = await this.#fetch(hand).catch((error) => error);
      if (errand !== this.#errand) return;
      if (this.#failing) notify("");
      this.#failing = frames instanceof Error;
      if (!this.#failing) [this.#frames, this.#hand] = [frames, hand];
      else [this.#running, step] = [false, this.#step];
      if (this.#failing) this.failed(frames, { playable: this.#frames.length > 0 });
    }
    byId("table").ariaBusy = this.#loading = false;
    if (!this.#frames.length) return;
    this.#step = Math.min(step, this.#frames.length - 1);
    this.#running &&= !this.#atTheEnd();
    const frame = this.#frames[this.#step];
    this.#draw(frame, animate && pace() > 0);
    const pause = 40 + pace() * (frame.result ? 4000 : frame.events.at(-1)?.kind === "draw" ? 450 : 950);
    if (this.#running) this.#timer = setTimeout(() => this.#advance(1), pause);
  }

  async #fetch(hand) {
    const path = `games/${this.game.id}`;
    const isUnplayed = () => this.game.mode === "watch" && hand >= this.game.finished;
    if (isUnplayed()) this.game = await get(path); // an earlier request may have played it
    if (isUnplayed() && this.game.obstacle) throw new Refusal(this.game.obstacle, MISSING);
    if (isUnplayed()) this.game = await post(`${path}/deal`, { turn: this.game.turn });
    return (await get(`${path}/hands/${hand}`)).frames;
  }

  #draw(frame, animate) {
    const { game } = this;
    const hands = byId("hand-number");
    if (hands.length !== game.finished) {
      fill(hands, Array.from({ length: game.finished }, (_, n) => h("option", { value: n }, `Hand ${n + 1}`)));
    }
    hands.value = this.#hand;
    Object.assign(byId("step"), { max: this.#frames.length - 1, value: this.#step });
    byId("run").textContent = this.#running ? "Pause" : "Play";
    show(game, frame, { animate });
    follow({ game, frame, past: true, revisit: (hand, step) => this.#jump(hand, step) });
    speak(frame.result ? headline(game, frame.result) : latestNews(game, frame));
    this.moved(this.#hand, this.#step);
  }
}
