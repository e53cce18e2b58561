/** `npm run simulate -- [WORLD...] [--histories N] [--seed N] [--without GUARD]` */
import { parseArgs } from "node:util";
import { removeGuard } from "./guards.ts";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    histories: { type: "string", default: "1000" },
    seed: { type: "string", default: "1" },
    without: { type: "string" },
  },
});

if (values.without) removeGuard(values.without);
const { search } = await import("./search.ts");
const { WORLDS } = await import("./worlds/all.ts");

for (const name of positionals.length > 0 ? positionals : Object.keys(WORLDS)) {
  if (!WORLDS[name]) throw new Error(`there is no world "${name}"; choose from ${Object.keys(WORLDS).join(", ")}`);
  const { passed, writes, narrowEdits, windows, failure } = await search(
    WORLDS[name],
    Number(values.seed),
    Number(values.histories),
  );
  console.log(
    `${name}: ${passed} histories passed, with ${writes} writes and ${narrowEdits} narrow edits compared. Windows met: ${JSON.stringify(windows)}`,
  );
  if (failure) {
    console.log(failure.story);
    process.exitCode = 1;
  }
}
