/** Structured logs: a constant message, and fields for whatever varies. */

export const LOG_LEVELS = ["debug", "info", "warn", "error", "silent"] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];
export type LogFields = Record<string, unknown>;

export interface LogEntry extends LogFields {
  level: Exclude<LogLevel, "silent">;
  message: string;
}

export interface Logger {
  debug(message: string, fields?: LogFields): void;
  info(message: string, fields?: LogFields): void;
  warn(message: string, fields?: LogFields): void;
  error(message: string, fields?: LogFields): void;
  /** Whether entries of this level are written, for fields that are costly to build. */
  enabled(level: LogEntry["level"]): boolean;
  /** A logger that adds these fields to every entry. */
  with(fields: LogFields): Logger;
}

function writeJsonLine(entry: LogEntry): void {
  process.stderr.write(`${JSON.stringify({ time: new Date().toISOString(), ...entry })}\n`);
}

/** By default each entry is one JSON line on standard error. */
export function createLogger(threshold: LogLevel, write = writeJsonLine, bound: LogFields = {}): Logger {
  const enabled = (level: LogLevel) => LOG_LEVELS.indexOf(level) >= LOG_LEVELS.indexOf(threshold);
  const at = (level: LogEntry["level"]) => (message: string, fields?: LogFields) => {
    if (enabled(level)) write({ level, message, ...bound, ...fields });
  };
  return {
    debug: at("debug"),
    info: at("info"),
    warn: at("warn"),
    error: at("error"),
    enabled,
    with: (fields) => createLogger(threshold, write, { ...bound, ...fields }),
  };
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
