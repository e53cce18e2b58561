/** kustomize, helm and actionlint: from `PATH`, or else from conda-forge into `.cache/`. */

import { describe } from "bun:test";
import { delimiter, join } from "node:path";
import { ROOT } from "./cli.ts";
import { installFromCondaForge } from "./conda-forge.ts";

const PROGRAMS = ["kustomize", "helm", "actionlint"];
const PACKAGES = ["kustomize=5", "kubernetes-helm", "actionlint"];
const PREFIX = join(ROOT, ".cache/build-tools");

export const PATH_WITH_TOOLS = [process.env.PATH, join(PREFIX, "bin")].join(delimiter);

const areInstalled = () => PROGRAMS.every((name) => Bun.which(name, { PATH: PATH_WITH_TOOLS }));

if (!areInstalled()) installFromCondaForge(PACKAGES, PREFIX);

/** Without the programs the suite is skipped, except under `CI=true`, where it fails. */
export const describeWithTools = describe.skipIf(!areInstalled() && process.env.CI !== "true");
