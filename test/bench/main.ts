/** `npm run bench`. docs/performance.md has the method. */

import { availableParallelism, cpus, loadavg, totalmem } from "node:os";
import { $ } from "bun";
import { Argument, Command, InvalidArgumentError } from "commander";
import { findProgram, HOW_TO_INSTALL, missingPrograms } from "../support/api-server/programs.ts";
import { baseline } from "./baseline.ts";
import type { Row } from "./bench.ts";
import { authBurst, manyNamespaces, oneNamespace, v1beta2Burst } from "./bursts/rows.ts";
import { explain } from "./explain.ts";
import { asMarkdown, asText, cellsOf, type Figure, verdictOf } from "./figures.ts";
import { render, renderRivals, sweep } from "./growth.ts";
import { findPeers } from "./peers.ts";
import { Product } from "./product.ts";
import { cue, reviews, start } from "./reviews/rows.ts";
import { editAuth, editTargets, editV1beta2 } from "./tenants/edits.ts";
import { idleMinute, irrelevantEvents } from "./tenants/idle.ts";
import { busyAuth, busyTargets } from "./tenants/neighbours.ts";

const ROWS: Record<string, Row> = {
  reviews,
  cue,
  start,
  "burst-one-namespace": oneNamespace,
  "burst-many-namespaces": manyNamespaces,
  "burst-auth": authBurst,
  "burst-auth-v1beta2": v1beta2Burst,
  "edit-targets": editTargets,
  "edit-auth": editAuth,
  "edit-auth-v1beta2": editV1beta2,
  "busy-targets": busyTargets,
  "busy-auth": busyAuth,
  "irrelevant-events": irrelevantEvents,
  "idle-minute": idleMinute,
  sweep,
  render,
  "render-rivals": renderRivals,
  explain,
  baseline,
};
const FULL = { size: 1000, loadMs: 1000 };
const QUICK = { size: 100, rounds: 1, loadMs: 300 };

function count(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("Expected a whole number above zero.");
  return Number(text);
}

const command = new Command("npm run bench --")
  .description("Measures Meshwright beside its peers. Exits 1 if a row fails or a target is missed.")
  .addArgument(new Argument("[rows...]", "by default, all").choices(Object.keys(ROWS)))
  .option("--quick", "a tenth of the size, once: it checks the answers, and judges no target")
  .option("--rounds <count>", "measure this often, however long it takes", count)
  .option("--markdown", "print the table for the manual")
  .parse();
const { quick, rounds, markdown } = command.opts();
const names = command.args.length > 0 ? command.args : Object.keys(ROWS);

// Exiting is what stops the measured programs.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

const peers = await findPeers();
for (const { name, path, howToInstall } of Object.values(peers)) {
  if (!path) console.error(`${name} is missing: ${howToInstall}.`);
}
const missing = missingPrograms(["etcd", "kube-apiserver"]);
if (missing.length > 0) console.error(`Rows that need ${missing.join(" and ")} will fail: ${HOW_TO_INSTALL}.`);

const conditions = await describeMachine();
const figures: Figure[] = [];
{
  await using product = new Product();
  await product.build();
  const bench = { product, peers, ...(quick ? QUICK : FULL), ...(rounds && { rounds }) };
  for (const name of names) {
    const startedAt = performance.now();
    try {
      const measured = (await ROWS[name](bench)).map((figure) => (quick ? { ...figure, atMost: undefined } : figure));
      figures.push(...measured);
      const took = `${name} took ${Math.round((performance.now() - startedAt) / 1000)} s`;
      console.error(names.length > 1 ? `${took}\n${asText(measured.map(cellsOf))}\n` : took);
    } catch (error) {
      console.error(`${name} failed:`, error);
      process.exitCode = 1;
    }
  }
}
console.log(`${(markdown ? asMarkdown : asText)(figures.map(cellsOf))}\n\n${conditions}`);
if (figures.some((figure) => verdictOf(figure) === "no")) process.exitCode = 1;
process.exit();

async function describeMachine(): Promise<string> {
  const versionOf = async (program: string) => /\d[\d.]+/.exec(await $`${findProgram(program)} --version`.text())[0];
  const versions = [`Bun ${Bun.version}`, `Node ${await versionOf("node")} for Pepr`];
  if (missing.length === 0) versions.push(`kube-apiserver ${await versionOf("kube-apiserver")}`);
  const hardware = `${availableParallelism()} cores (${cpus()[0].model}) with ${Math.round(totalmem() / 2 ** 30)} GiB`;
  return `Measured on ${hardware}, from a load average of ${loadavg()[0].toFixed(1)}.\n${versions.join(", ")}.`;
}
