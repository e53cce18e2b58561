const MIB = 1024 * 1024;

export const MAX_SOURCE_BYTES = 64 * 1024;
export const MAX_INPUT_DEPTH = 200;
/** More than the API server stores in one object. */
export const MAX_OUTPUT_BYTES = 4 * MIB;
export const MAX_EVALUATION_MS = 1000;
/** For all the evaluations of one review. Waiting for an evaluator does not count. */
export const MAX_REVIEW_MS = 2500;
/** With the JavaScript runtime and the compiled evaluator, this keeps a process under 512 MiB. */
export const MAX_HEAP_BYTES = 320 * MIB;
