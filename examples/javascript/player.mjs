// An exported network as a player, in a browser or under Node. docs/your-game.md shows how to use it.
import * as ort from "onnxruntime-web";
import { brief, describe, fail, flag, observe, rulesFrom, tilesEach, wholeNumber } from "./observation.mjs";

const FORMAT_VERSION = 1;
const METADATA = 14; // the number of metadata_props among the fields of ONNX's ModelProto

const row = (numbers) => new ort.Tensor("int8", Int8Array.from(numbers), [1, numbers.length]);

// In a browser the runtime throws if it is called while it is busy, even with another model, so calls take turns.
let latestCall = Promise.resolve();
const inTurn = (call) => (latestCall = latestCall.then(call, call));

/**
 * Load a model, from its address or its bytes. `rules` is "latin" or some fields of Rules, and the rules that the
 * model was exported for supply what it leaves out.
 *
 * Returns a function from a request, such as { seat, hand, moves, scores, temperature }, to a move: "6-3", "draw" or
 * "pass". Its method `explain` gives { move, values, probabilities }. Both throw if they can't play the request.
 */
export async function loadPlayer(model, rules = {}) {
  const bytes = await bytesOf(model);
  const exported = exportedRules(bytes);
  const usualRules = checkedRules(rulesFrom(exported, rules), exported);
  const session = await inTurn(() => ort.InferenceSession.create(bytes)).catch((cause) => {
    if (exported) throw cause;
    const name = isAddress(model) ? model : "this";
    throw new Error(`${name} isn't a model from dominoes-rl export; check its address`, { cause });
  });

  async function explain(request) {
    const rules = checkedRules(rulesFrom(usualRules, request?.rules), exported);
    const { observation, action_mask } = observe({ ...request, rules });
    const { temperature, seed } = request;
    const inputs = { observation: row(observation), action_mask: row(action_mask) };
    const { scores, values } = await inTurn(() => session.run(inputs));
    const actions = [...action_mask.keys()].filter((action) => action_mask[action]);
    const moves = actions.map((action) => describe(action, rules));
    const probabilities = softmax(actions.map((action) => scores.data[action]), temperature ?? 0);
    const byMove = (numbers) => Object.fromEntries(moves.map((move, i) => [move, numbers[i]]));
    const hasValues = values && !["draw", "pass"].includes(moves[0]);
    return {
      move: moves[sample(probabilities, temperature ? uniform(seed) : 0)],
      values: hasValues ? byMove(actions.map((action) => Number(values.data[action].toFixed(2)))) : {},
      probabilities: byMove(probabilities),
    };
  }
  return Object.assign(async (request) => (await explain(request)).move, { explain });
}

// Choosing a move.

function softmax(scores, temperature) {
  if (!(Number.isFinite(temperature) && temperature >= 0)) {
    fail(`temperature must be a number, 0 or more, not ${brief(temperature)}`);
  }
  if (!scores.every(Number.isFinite)) fail("the model gave a legal move no score; export it again");
  const best = Math.max(...scores);
  if (temperature === 0) return scores.map((_, i) => Number(i === scores.indexOf(best)));
  const odds = scores.map((score) => Math.exp((score - best) / temperature));
  const total = odds.reduce((a, b) => a + b);
  return odds.map((each) => each / total);
}

/** The place that a number between 0 and 1 falls on, when these probabilities are laid end to end. */
function sample(probabilities, point) {
  const place = probabilities.findIndex((probability) => (point -= probability) < 0);
  return place >= 0 ? place : probabilities.indexOf(Math.max(...probabilities)); // rounding left a gap at the end
}

/** A number from 0 up to 1. A seed fixes it, by SplitMix64, so that near seeds give unrelated numbers. */
function uniform(seed) {
  if (seed == null) return Math.random();
  let bits = BigInt.asUintN(64, (BigInt(wholeNumber("seed", seed, 0, 2 ** 64)) + 1n) * 0x9e3779b97f4a7c15n);
  bits = BigInt.asUintN(64, (bits ^ (bits >> 30n)) * 0xbf58476d1ce4e5b9n);
  bits = BigInt.asUintN(64, (bits ^ (bits >> 27n)) * 0x94d049bb133111ebn);
  return Number((bits ^ (bits >> 31n)) >> 11n) / 2 ** 53;
}

// The rules, and those of the model.

const CHOICES = {
  lead: ["highest", "winner", "rotate"],
  blocked_scoring: ["differences", "total", "opponents"],
  count: ["opponents", "all"],
};

/** Throw unless Python's Rules would take these, and `dominoes-rl export` would write the same network for them. */
function checkedRules(rules, exported) {
  const tiles = ((rules.max_pip + 1) * (rules.max_pip + 2)) / 2;
  const limits = {
    max_pip: [2, 9],
    players: [2, 4],
    target: [1, 10_000],
    reserve: [0, tiles],
    hand_size: [2, tiles],
    draw_limit: [1, tiles],
    capicua: [0, 500],
  };
  const standard = rulesFrom();
  for (const [name, value] of Object.entries(rules)) {
    if (!Object.hasOwn(standard, name)) {
      fail(`unknown rule ${brief(name)}; choose from ${Object.keys(standard).join(", ")}`);
    }
    if (value === standard[name]) continue;
    if (name in limits) wholeNumber(name, value, ...limits[name]);
    else if (!(name in CHOICES)) flag(name, value);
    else if (!CHOICES[name].includes(value)) {
      fail(`unknown ${name} ${brief(value)}; choose from ${CHOICES[name].join(", ")}`);
    }
  }
  const [ours, models] = [rules, exported ?? rules].map(builtIntoModel);
  const name = Object.keys(ours).find((name) => ours[name] !== models[name]);
  if (name) {
    const [was, is] = [exported, rules].map((each) => brief(name === "hand_size" ? tilesEach(each) : each[name]));
    fail(`the model was exported for ${name} ${was}, not ${is}; export one with the flags for your rules`);
  }
  return rules;
}

/** A model reads the target and the reserve from its input. It can't tell a capicúa, or a rotating lead. */
function builtIntoModel({ target, reserve, capicua, ...rules }) {
  return { ...rules, hand_size: tilesEach(rules), lead: rules.lead === "winner" };
}

// The model's file.

const isAddress = (model) => typeof model === "string" || model instanceof URL;

async function bytesOf(model) {
  if (!isAddress(model)) return model instanceof Uint8Array ? model : new Uint8Array(model);
  if (globalThis.process?.versions?.node) {
    const files = "node:fs/promises"; // named apart, so that bundlers leave it alone
    return (await import(/* @vite-ignore */ /* webpackIgnore: true */ files)).readFile(model);
  }
  const response = await fetch(model);
  if (!response.ok) fail(`can't load ${model}: the server answered ${response.status}`);
  return new Uint8Array(await response.arrayBuffer());
}

/** The rules in a model's metadata, which onnxruntime-web has no way to read. A converted model may have none. */
function exportedRules(bytes) {
  const text = (field) => new TextDecoder().decode(field.bytes);
  const entries = fieldsOf(bytes).filter((field) => field.number === METADATA);
  const metadata = Object.fromEntries(entries.map((entry) => fieldsOf(entry.bytes).map(text)));
  if (metadata.format_version > FORMAT_VERSION) {
    fail(`the model is in format ${metadata.format_version}, which is newer than player.mjs; copy a newer one`);
  }
  return metadata.rules && rulesFrom(JSON.parse(metadata.rules));
}

/** The strings and messages in a protobuf message whose other fields are integers. Anything else has none. */
function fieldsOf(bytes) {
  let at = 0;
  const integer = () => {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      value += (bytes[at] & 127) * scale;
      if (!(bytes[at++] & 128)) return value;
    }
  };
  const fields = [];
  while (at < bytes.length) {
    const [tag, value] = [integer(), integer()];
    if (tag % 8 === 2) fields.push({ number: tag >> 3, bytes: bytes.subarray(at, (at += value)) });
    else if (tag % 8 !== 0) return [];
  }
  return at === bytes.length ? fields : [];
}
