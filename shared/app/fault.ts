/** Something about a cluster that its operator should change. */
export interface Fault {
  /** `error`: something is not enforced, or will not stay so, and `doctor` exits 1. */
  severity: "error" | "warning";
  /** One of a fixed set of CamelCase words. */
  reason: string;
  /** What is wrong, and what follows from it. */
  problem: string;
  remedy: string;
}

const fault =
  (severity: Fault["severity"]) =>
  (reason: string, problem: string, remedy: string): Fault => ({ severity, reason, problem, remedy });

export const broken = fault("error");
export const risky = fault("warning");
