import { checkClusterConfig, connectCluster } from "../../shared/cluster/live/connect.ts";
import { printYaml } from "../../shared/offline/yaml/print.ts";
import { systemClock } from "../../shared/runtime/clock.ts";
import { coreSettings } from "../../shared/runtime/settings.ts";
import { ExitCode } from "../exit.ts";
import { selectFunctions } from "../functions.ts";
import { examine, type Section } from "../operate/doctor/doctor.ts";
import { locateFunctions } from "../operate/installation.ts";
import type { ObjectFormat } from "../options.ts";
import { plural, printLines, printResult, tell } from "../terminal.ts";

export interface DoctorOptions {
  module?: string[];
  output?: ObjectFormat;
}

export async function doctor(names: string[], { module, output }: DoctorOptions): Promise<void> {
  const { namespace } = coreSettings(process.env);
  const factories = await selectFunctions(names, module);
  const { server } = await checkClusterConfig();
  tell(`Checking ${server}`);
  const cluster = connectCluster();
  const functions = await locateFunctions(factories, { cluster, env: process.env });
  const sections = await examine(functions, { cluster, namespace, now: systemClock.now(), named: names.length > 0 });

  const faults = sections.flatMap((section) => section.faults);
  const errors = faults.filter(({ severity }) => severity === "error").length;
  const result = { healthy: errors === 0, sections };
  if (output) printResult(output === "json" ? `${JSON.stringify(result, null, 2)}\n` : printYaml(result));
  else printLines(sections.flatMap(linesOf));
  tell(`${plural(errors, "error")}, ${plural(faults.length - errors, "warning")}`);
  if (errors > 0) process.exitCode = ExitCode.failed;
}

const formatAge = (seconds: number) => (seconds < 120 ? `${seconds} s` : `${Math.floor(seconds / 60)} min`);

function linesOf({ name, installed, lacks = [], components, lastSweeps = [], passed, faults }: Section): string[] {
  const row = (label: string, text: string) => `  ${label.padEnd(8)} ${text}`;
  return [
    installed ? name : `${name} (not installed)`,
    ...lacks.map((api) => row("skipped", `The cluster does not serve ${api}.`)),
    ...components.map((component) => row("needs", `knative/components/${component}`)),
    ...(passed.length > 0 ? [row("ok", passed.join(", "))] : []),
    ...lastSweeps.map(({ reconciler, ageSeconds }) => row("swept", `${reconciler}, ${formatAge(ageSeconds)} ago`)),
    ...faults.flatMap(({ severity, reason, problem, remedy }) => [
      row(severity, `${problem} [${reason}]`),
      row("", remedy),
    ]),
  ];
}
