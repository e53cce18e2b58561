/** A place in the user's files. */
export interface Origin {
  file: string;
  /** The first line is 1. */
  line: number;
}

/** Gives `policies/api.yaml:12`, which editors and terminals can follow. */
export function describeOrigin({ file, line }: Origin): string {
  return `${file}:${line}`;
}

/** Input that cannot be read. The message never quotes the input, which may hold a Secret. */
export class InputError extends Error {
  override readonly name = "InputError";
  /** The message without the place. */
  readonly problem: string;

  constructor(where: Origin | string, problem: string) {
    super(`${typeof where === "string" ? where : describeOrigin(where)}: ${problem}`);
    this.problem = problem;
  }
}
