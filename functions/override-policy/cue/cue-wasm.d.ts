declare module "cue-wasm" {
  /** `toJSON` exports a whole file. It throws CUE's own errors as strings. */
  export function init(): Promise<{ toJSON(source: string): string }>;
}
