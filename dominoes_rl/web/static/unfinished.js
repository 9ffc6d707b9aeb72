// The matches that this browser has left unfinished. The server lists no games, so their ids are kept here.

import { MISSING, get } from "./api.js";
import { h } from "./dom.js";
import { recall, remember } from "./memory.js";
import { rulesInWords } from "./words.js";

const KEPT_IF_MISSING = 20; // the latest ones, since a server with another store may be standing in for theirs

const kept = () => [recall("earlier", { shared: true }) ?? []].flat(); // the latest first; it was once a single id
const forget = (id) => remember("earlier", kept().filter((other) => other !== id));
export const keep = (id) => remember("earlier", [...new Set([id, ...kept()])]);
export const canGoOn = (game) => game && !game.over && !game.obstacle;

/** A row for each match that the server can still play, but for the one on the table. */
export async function unfinishedMatches(goBack) {
  const games = await Promise.all(kept().map(async (id, age) => {
    if (id === recall("game")) return null;
    const game = await get(`games/${id}`).catch(({ status }) => {
      if (status === MISSING && age >= KEPT_IF_MISSING) forget(id);
    });
    if (game?.over) forget(id);
    return game;
  }));
  return games.filter(canGoOn).map((game) => {
    const scores = game.frames[0].seats.map(({ score }) => score).slice(0, game.rules.teams ? 2 : undefined);
    const back = backButton(game, goBack, h("small", `${scores.join(" to ")}. ${rulesInWords(game.rules)}`));
    // The row stays while the dialog is open, so that a slip can be undone.
    const toggle = ({ target }) => {
      back.disabled = !back.disabled;
      (back.disabled ? forget : keep)(game.id);
      target.textContent = back.disabled ? "Undo" : "Forget";
    };
    return h("li", back, h("button", { type: "button", onclick: toggle }, "Forget"));
  });
}

export const backButton = (game, goBack, details) =>
  h("button", { type: "button", onclick: () => goBack(game.id) }, `Back to your match against ${game.names[1]}`, details);
