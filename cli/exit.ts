export const ExitCode = {
  done: 0,
  /** A policy is invalid, an object was denied, or a check or the work itself failed. */
  failed: 1,
  /** The command, its settings or its input could not be read. */
  unreadable: 2,
} as const;

/** Options that are each valid, but not together. */
export class UsageError extends Error {
  override readonly name = "UsageError";
}

/** These errors are recognized by name, so that the entry point need not load the modules that define them. */
const UNREADABLE = new Set(["UsageError", "InputError", "SettingsError", "ClusterConfigError"]);

export function chooseExitCode(error: unknown): number {
  return error instanceof Error && UNREADABLE.has(error.name) ? ExitCode.unreadable : ExitCode.failed;
}
