#!/usr/bin/env node
import { CommanderError } from "commander";
import { chooseExitCode, ExitCode } from "./exit.ts";
import { createProgram } from "./program.ts";
import { flushOutput, printError, tolerateClosedPipes } from "./terminal.ts";

tolerateClosedPipes();
try {
  await createProgram().parseAsync(process.argv);
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? ExitCode.done : ExitCode.unreadable;
  } else {
    printError(error);
    process.exitCode = chooseExitCode(error);
  }
}
// Idle connections to a cluster would keep the process alive, and an exit alone would cut what a pipe has yet to take.
await flushOutput();
process.exit();
