// Standard input has { model, rules, requests }. This prints what player.mjs makes of each request, all asked at once.
import { readFileSync } from "node:fs";
import { loadPlayer } from "./player.mjs";

const { model, rules, requests } = JSON.parse(readFileSync(0, "utf8"));
const loading = loadPlayer(model, rules ?? undefined);
const reply = (request) =>
  loading.then((choose) => choose.explain(request)).catch((error) => ({ error: error.message }));
console.log(JSON.stringify(await Promise.all(requests.map(reply))));
