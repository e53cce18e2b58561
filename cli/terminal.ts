/** Results go to standard output; findings and progress go to standard error. */
import { messageOf } from "../shared/runtime/logger.ts";

const lastWrites = new Map<NodeJS.WriteStream, Promise<unknown>>();

/** Bun calls an empty write back at once, while earlier text still waits for a slow pipe. So none is made. */
function write(stream: NodeJS.WriteStream, text: string): void {
  if (text) lastWrites.set(stream, new Promise((resolve) => stream.write(text, resolve)));
}

export function printResult(text: string): void {
  write(process.stdout, text);
}

/** One line for a person. It may hold the user's text, whose control characters must not drive the terminal. */
export function tell(line = ""): void {
  write(process.stderr, `${line.replace(/\p{Cc}/gu, escapeControl)}\n`);
}

/** Prints lines of a result, with their control characters escaped as `tell` does. */
export function printLines(lines: readonly string[]): void {
  printResult(lines.map((line) => `${line.replace(/\p{Cc}/gu, escapeControl)}\n`).join(""));
}

function escapeControl(character: string): string {
  return character === "\n" ? "\\n" : `\\x${character.charCodeAt(0).toString(16).padStart(2, "0")}`;
}

export function printError(error: unknown): void {
  tell(`error: ${messageOf(error)}`);
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** A reader such as `head` may leave early. The command still finishes, and its exit code is its own. */
export function tolerateClosedPipes(): void {
  for (const stream of [process.stdout, process.stderr]) {
    stream.on("error", (error) => {
      if (error.code !== "EPIPE") throw error;
    });
  }
}

export async function flushOutput(): Promise<void> {
  await Promise.all(lastWrites.values());
  // The log writes for itself.
  await new Promise((resolve) => process.stderr.write("", resolve));
}
