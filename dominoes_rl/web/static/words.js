// Who is who, and what happened, in words.

import { tileName } from "./tiles.js";

export const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const signed = (value) => (value < -0.05 ? "−" : "+") + Math.abs(value).toFixed(1);
export const percent = (chance) =>
  chance > 0 && chance < 0.005 ? "<1%" : chance < 1 && chance >= 0.995 ? ">99%" : `${Math.round(100 * chance)}%`;

export const isYou = (game, seat) => game.mode === "play" && seat === 0;
export const atEnds = ([left, right]) => (left === right ? `on ${left}` : `on ${left} and ${right}`);

export function sideName(game, seat) {
  return game.rules.teams ? `${game.names[seat % 2]} and ${game.names[(seat % 2) + 2]}` : game.names[seat];
}

/** A run of draws by one seat becomes one event, with a `count`. */
export function grouped(events) {
  const groups = [];
  for (const event of events) {
    const last = groups.at(-1);
    if (event.kind === "draw" && last?.kind === "draw" && last.seat === event.seat) last.count += 1;
    else groups.push({ ...event, count: 1 });
  }
  return groups;
}

export function deed(event) {
  if (event.kind === "draw") return `drew ${plural(event.count, "tile")} ${atEnds(event.ends)}`;
  if (event.kind === "pass") return `passed ${atEnds(event.ends)}`;
  return event.kind === "open" ? "opened with" : "played";
}

export function latestNews(game, frame) {
  const event = grouped(frame.events).at(-1);
  if (!event) return "";
  return `${game.names[event.seat]} ${deed(event)}${event.tile ? ` ${tileName(event.tile)}` : ""}.`;
}

export function headline(game, { winner, points, champion }) {
  if (winner === null) return "Nobody wins the hand";
  const wins = isYou(game, winner) || game.rules.teams ? "win" : "wins";
  return `${sideName(game, winner)} ${wins} ${champion === null ? plural(points, "point") : "the match"}`;
}
