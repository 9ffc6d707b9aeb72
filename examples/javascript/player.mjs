// An exported network as a player, in a browser or under Node.
import * as ort from "onnxruntime-web";
import { describe, observe } from "./observation.mjs";

const row = (numbers) => new ort.Tensor("int8", Int8Array.from(numbers), [1, numbers.length]);

/**
 * Load a model, from its address or its bytes, with the rules that it was exported for.
 * Returns a function from { seat, hand, moves, scores } to a move, such as "6-3", "draw" or "pass".
 */
export async function loadPlayer(model, rules = {}) {
  const session = await ort.InferenceSession.create(model);
  return async (position) => {
    const { observation, action_mask } = observe({ ...position, rules });
    const { action } = await session.run({ observation: row(observation), action_mask: row(action_mask) });
    return describe(Number(action.data[0]), rules);
  };
}
