const MIB = 1024 * 1024;

export const MAX_SOURCE_BYTES = 64 * 1024;
export const MAX_INPUT_DEPTH = 200;
/** More than the API server stores in one object. */
export const MAX_OUTPUT_BYTES = 4 * MIB;
/** In CPU time, so that a busy node makes an evaluation slow, and does not make it fail. */
export const MAX_EVALUATION_MS = 1000;
/** In elapsed time, which is as long as a review can wait. It ends an evaluation that never gets to check its CPU time. */
export const MAX_ELAPSED_MS = 10_000;
/** How long a program that has passed a limit is refused at once, for objects of the same namespace. */
export const SUSPENSION_MS = 30_000;
/** The CPU time of all the evaluations of one review. */
export const MAX_REVIEW_MS = 2500;
/** With the JavaScript runtime and the compiled evaluator, this keeps a process under 512 MiB. */
export const MAX_HEAP_BYTES = 320 * MIB;
