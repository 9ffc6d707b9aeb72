// node faulty.mjs FAULT [FILE]: two good answers, and then the fault. FILE gets its process id, its arguments
// and its Python settings. With "launch FILE FAULT", a child does all that.
import { spawnSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";

const [fault, file, ...more] = process.argv.slice(2);
if (fault === "launch") {
  process.exit(spawnSync(process.execPath, [process.argv[1], more[0], file], { stdio: "inherit" }).status);
}
const environment = Object.entries(process.env).filter(([name]) => /^(PYTHON|OMP_)/.test(name));
if (file) writeFileSync(file, JSON.stringify({ pid: process.pid, more, environment: Object.fromEntries(environment) }));

const faults = {
  cheat: () => console.log('{"move": "pass"}'),
  chatter: () => console.log("thinking..."),
  complain: () => console.log('{"error": "lost my tiles"}'),
  mumble: () => console.log('{"action": 3}'),
  flood: () => process.stdout.write("x".repeat(1e6)),
  repeat: (answer) => console.log(`${answer}\n${answer}`),
  postscript: (answer) => console.log(`${answer}\ndone`),
  // It answers again when FILE is removed, and then puts FILE back.
  afterthought: (answer) => {
    console.log(answer);
    while (existsSync(file));
    process.stdout.write(`${answer}\n`, () => writeFileSync(file, ""));
  },
  // An answer to an earlier request comes first.
  straggle: (answer) => {
    console.log('{"move": "0-0"}');
    setTimeout(() => console.log(answer), 50);
  },
  exit: () => process.exit(3),
  hang: () => {
    for (;;);
  },
};

let answered = 0;
for await (const line of createInterface({ input: process.stdin })) {
  const answer = JSON.stringify({ move: JSON.parse(line).legal_moves[0] });
  if (answered++ >= 2 && faults[fault]) faults[fault](answer);
  else console.log(answer);
}
