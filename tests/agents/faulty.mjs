// node faulty.mjs FAULT [FILE]: two good answers, and then the fault. FILE gets its process id and arguments.
import { writeFileSync } from "node:fs";
import { createInterface } from "node:readline";

const [fault, file, ...more] = process.argv.slice(2);
if (file) writeFileSync(file, JSON.stringify({ pid: process.pid, more }));

const faults = {
  cheat: () => console.log('{"move": "pass"}'),
  chatter: () => console.log("thinking..."),
  complain: () => console.log('{"error": "lost my tiles"}'),
  mumble: () => console.log('{"action": 3}'),
  flood: () => process.stdout.write("x".repeat(1e6)),
  exit: () => process.exit(3),
  hang: () => {
    for (;;);
  },
};

let answered = 0;
for await (const line of createInterface({ input: process.stdin })) {
  if (answered++ >= 2 && faults[fault]) faults[fault]();
  else console.log(JSON.stringify({ move: JSON.parse(line).legal_moves[0] }));
}
