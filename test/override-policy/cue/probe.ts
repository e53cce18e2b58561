/** A program that meets each limit and calls a service. It closes nothing, so it ends only if idle evaluators let it. */
import { createCue } from "../../../functions/override-policy/cue/evaluator.ts";
import { createOutbound } from "../../../functions/override-policy/outbound/guarded.ts";
import { systemNetwork } from "../../../functions/override-policy/outbound/network.ts";
import { ManualClock } from "../../support/clock.ts";
import { ECHO, LOOP, MEMORY_EATER } from "./programs.ts";

const [origin] = process.argv.slice(2);
const clock = new ManualClock();
const network = { ...systemNetwork(), resolve: async () => [{ address: "127.0.0.1", family: 4 }] };
const cue = createCue(createOutbound({ origins: [origin], namespaces: [] }, clock, network), clock);
const run = (source) => cue.evaluate(source, { object: { name: "web" } }, "out", {}).catch(({ message }) => message);

const loop = run(LOOP);
const echo = await run(ECHO);
await clock.advance(1000);
const call = await run(`processing: {output: _, http: {method: "GET", url: "${origin}"}}\nout: processing.output.zone`);
const memory = await run(MEMORY_EATER);
console.log(JSON.stringify({ echo, loop: await loop, call, memory }));
