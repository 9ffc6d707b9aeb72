// Stands in for onnxruntime-web, which is a large download. It knows only the outputs that ONNX Runtime gave for
// Python's own inputs, so an observation or a mask that differs in any entry is an error.
import { readFileSync } from "node:fs";

let busy = false; // the build for browsers, too, runs one call at a time

export class Tensor {
  constructor(type, data) {
    this.data = data;
  }
}

export class InferenceSession {
  static async create(bytes) {
    if (bytes[0] !== 8) throw new Error("protobuf parsing failed");
    const recorded = JSON.parse(readFileSync("outputs.json", "utf8"));
    return {
      async run({ observation, action_mask }) {
        if (busy) throw new Error("Session already started");
        busy = true;
        await new Promise(setImmediate);
        busy = false;
        const outputs = recorded[Buffer.from([...observation.data, ...action_mask.data]).toString("hex")];
        if (!outputs) throw new Error("Python gave the model no such inputs");
        return outputs;
      },
    };
  }
}
