// A program that asks `dominoes-rl move` for its moves: node ask.mjs
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

const expert = spawn("dominoes-rl", ["move", "expert"], { stdio: ["pipe", "pipe", "inherit"] });
const replies = createInterface({ input: expert.stdout })[Symbol.asyncIterator]();

async function ask(position) {
  expert.stdin.write(JSON.stringify(position) + "\n");
  const reply = JSON.parse((await replies.next()).value);
  if (reply.error) throw new Error(reply.error);
  return reply.move;
}

const moves = [[0, "6-6"], [1, "6-4"]];
const first = await ask({ seat: 0, hand: ["6-3", "3-1", "1-0", "4-2", "5-5", "2-0"], moves });
console.log(first);
const second = await ask({ seat: 1, hand: ["6-4", "6-1", "3-2", "5-0", "4-4", "2-1", "3-0"], moves: [moves[0]] });
console.log(second);
expert.stdin.end();
