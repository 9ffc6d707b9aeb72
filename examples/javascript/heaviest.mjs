// An agent in JavaScript, which lays its heaviest tile:
//   dominoes-rl evaluate "cmd:node examples/javascript/heaviest.mjs" random
import { createInterface } from "node:readline";

const dots = (move) => Number(move[0]) + Number(move[2]);

for await (const line of createInterface({ input: process.stdin })) {
  const { legal_moves } = JSON.parse(line);
  const move = legal_moves.reduce((best, each) => (dots(each) > dots(best) ? each : best));
  console.log(JSON.stringify({ move }));
}
