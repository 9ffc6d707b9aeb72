// Who is who, and what happened, in words.

import { tileName } from "./tiles.js";

export const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const signed = (value) => (value < -0.05 ? "−" : "+") + Math.abs(value).toFixed(1);
export const percent = (chance) =>
  chance > 0 && chance < 0.005 ? "<1%" : chance < 1 && chance >= 0.995 ? ">99%" : `${Math.round(100 * chance)}%`;

// A record calls the person who played it "You", or in a terminal "you".
export const isYou = (game, seat) => game.names[seat].toLowerCase() === "you";
export const atEnds = ([left, right]) => (left === right ? `on ${left}` : `on ${left} and ${right}`);

export function rulesInWords(rules) {
  const { draw, target, teams, players, max_pip, hand_size, reserve, draw_limit, lead, count, capicua } = rules;
  const block = { total: "the total", opponents: "opponents in full" }[rules.blocked_scoring];
  const isLatin = rules.preset === "latin"; // its name stands for its table, its lead and its scoring
  return [
    `${isLatin ? "Latin" : draw ? "Draw" : "Block"} to ${target}`,
    !isLatin && (teams ? "teams" : `${players} players`),
    max_pip !== 6 && `double-${max_pip} set`,
    hand_size !== null && `${plural(hand_size, "tile")} each`,
    draw && reserve > 0 && `last ${plural(reserve, "tile")} not drawn`,
    draw && draw_limit !== null && `draw limit ${draw_limit}`,
    !isLatin && { winner: "winner leads", rotate: "rotating lead" }[lead],
    count === "all" ? "all dots count" : !isLatin && block && `a block scores ${block}`,
    capicua > 0 && `capicúa ${capicua}`,
  ].filter(Boolean).join(", ");
}

export function sideName(game, seat) {
  return game.rules.teams ? `${game.names[seat % 2]} and ${game.names[(seat % 2) + 2]}` : game.names[seat];
}

/** A run of draws by one seat becomes one event, with a `count`. Moves are numbered from 1. */
export function grouped(events) {
  const groups = [];
  for (const [index, event] of events.entries()) {
    const last = groups.at(-1);
    if (event.kind === "draw" && last?.kind === "draw" && last.seat === event.seat) last.count += 1;
    else groups.push({ ...event, count: 1, number: index + 1 });
  }
  return groups;
}

export function deed(event) {
  if (event.kind === "draw") return `drew ${plural(event.count, "tile")} ${atEnds(event.ends)}`;
  if (event.kind === "pass") return `passed ${atEnds(event.ends)}`;
  if (event.kind === "open") return `had the highest ${event.tile[0] === event.tile[1] ? "double" : "tile"}`;
  return event.kind === "lead" ? "led" : "played";
}

export function latestNews(game, frame) {
  const event = grouped(frame.events).at(-1);
  if (!event) return "";
  const tile = event.tile ? ` ${tileName(event.tile)}` : "";
  return `${game.names[event.seat]} ${deed(event)}${event.kind === "open" ? `,${tile}, so it opens` : tile}.`;
}

export function headline(game, { winner, points, champion }) {
  if (winner === null) return "Nobody wins the hand";
  const wins = isYou(game, winner) || game.rules.teams ? "win" : "wins";
  return `${sideName(game, winner)} ${wins} ${champion === null ? plural(points, "point") : "the match"}`;
}
