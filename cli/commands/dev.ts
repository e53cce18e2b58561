import { createLogger, type LogEntry } from "../../shared/runtime/logger.ts";
import { coreSettings } from "../../shared/runtime/settings.ts";
import { openClusterSession } from "../dev/cluster-session.ts";
import { openFilesSession } from "../dev/files-session.ts";
import { Journal } from "../dev/journal.ts";
import { devRoutes, suggestRequests } from "../dev/routes.ts";
import { allFunctions, selectFunctions } from "../functions.ts";
import { listen, portFromEnvironment, shutdownSignal } from "../listen.ts";
import type { FileOptions } from "../options.ts";
import { tell } from "../terminal.ts";

export interface DevOptions extends FileOptions {
  cluster?: boolean;
  port?: number;
}

export async function dev(options: DevOptions): Promise<void> {
  const port = options.port ?? portFromEnvironment();
  const journal = new Journal();
  const log = createLogger(coreSettings(process.env).logLevel, (entry) => {
    tell(`${entry.level}: ${describeEntry(entry)}`);
    const trouble = entry.level === "warn" || entry.level === "error";
    // Routine lines, such as the end of each sweep, would push the rest out of the journal.
    if (trouble || (entry.level === "info" && "object" in entry)) journal.record(describeEntry(entry), { trouble });
  });
  const factories = await allFunctions(options.module);
  const session = await (options.cluster
    ? // The install's own functions may be running there, and a second copy with other settings would fight them.
      openClusterSession({ running: await selectFunctions([], options.module), shown: factories }, log, journal)
    : openFilesSession(factories, options, log, journal));

  const shutdown = shutdownSignal();
  const server = await listen(devRoutes(session).fetch, { host: "127.0.0.1", port, log });
  tell();
  tell(`Listening on ${server.url}, with ${session.source}. Open it in a browser. Try:`);
  for (const line of suggestRequests(session, server.url)) tell(`  ${line}`);
  tell();

  await session.follow(shutdown);
  await server.close();
  await session.app.close();
}

/** For a person at a terminal, in place of JSON lines. */
function describeEntry({ level, message, run, pass, ...fields }: LogEntry): string {
  const details = Object.entries(fields)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${name}=${JSON.stringify(value)}`);
  return [message, ...details].join(" ");
}
