// node check.mjs vectors.json [model.onnx]
// Checks observation.mjs against the test vectors of `dominoes-rl export` and, given the model, player.mjs too.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { observe } from "./observation.mjs";

const [vectorsFile, modelFile] = process.argv.slice(2);
const { rules, vectors } = JSON.parse(readFileSync(vectorsFile, "utf8"));
const choose = modelFile && (await (await import("./player.mjs")).loadPlayer(readFileSync(modelFile), rules));

for (const [number, { observation, action_mask, action, move, ...position }] of vectors.entries()) {
  try {
    assert.deepEqual(observe({ ...position, rules }), { observation, action_mask });
    if (choose) assert.equal(await choose(position), move);
  } catch (error) {
    console.error(`Vector ${number} differs: ${JSON.stringify(position)}\n${error.message}`);
    process.exit(1);
  }
}
console.log(`All ${vectors.length} ${choose ? "observations and moves" : "observations"} agree.`);
