/** One Pod's review, sent again and again over TLS, with every answer checked. */
import { deepStrictEqual } from "node:assert";
import jsonPatch from "fast-json-patch";
import review from "../../fixtures/admission/pod-create-generatename.json";
import { quantile } from "../figures.ts";
import type { Program } from "../program.ts";

const CONNECTIONS = 16;

export const POD = review.request.object;
const body = JSON.stringify(review);

export class Webhook {
  readonly program: Program;
  readonly #url: string;
  readonly #request;
  #rightAnswer: string | undefined;

  constructor(program: Program, port: number, path: string, ca: string) {
    this.program = program;
    this.#url = `https://127.0.0.1:${port}${path}`;
    this.#request = { method: "POST", headers: { "content-type": "application/json" }, body, tls: { ca } };
  }

  /** A server that is starting refuses the connection, or has no such route yet. */
  async firstAnswer(everyMs: number): Promise<void> {
    const attempt = async () => {
      const response = await fetch(this.#url, this.#request).catch(() => undefined);
      const text = await response?.text();
      return response?.status !== 404 && text;
    };
    this.#check(await this.program.until(attempt, everyMs));
  }

  /** Each connection sends its next review when the last is answered. */
  async load(ms: number) {
    const latencies: number[] = [];
    const cpuBefore = this.program.cpuMs();
    const end = performance.now() + ms;
    const connection = async () => {
      for (let sentAt = performance.now(); sentAt < end; sentAt = performance.now()) {
        const text = await (await fetch(this.#url, this.#request)).text();
        latencies.push(performance.now() - sentAt);
        this.#check(text);
      }
    };
    await Promise.all(Array.from({ length: CONNECTIONS }, connection));
    const microseconds = ((this.program.cpuMs() - cpuBefore) * 1000) / latencies.length;
    return { microseconds, p99: quantile(latencies, 0.99), peakMiB: this.program.peakMiB() };
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.program[Symbol.asyncDispose]();
  }

  /** Annotations are left out, since Pepr and Meshwright both note there what they applied. */
  #check(text: string): void {
    if (text === this.#rightAnswer) return;
    const { uid, allowed, patch } = text.startsWith("{") ? JSON.parse(text).response : {};
    if (uid !== review.request.uid || !allowed || !patch) throw new Error(`${this.#url} answered: ${text}`);
    const operations = JSON.parse(Buffer.from(patch, "base64").toString());
    const patched = jsonPatch.applyPatch(structuredClone(POD), operations, true).newDocument;
    const { labels, annotations } = POD.metadata;
    deepStrictEqual(
      { ...patched, metadata: { ...patched.metadata, annotations } },
      { ...POD, metadata: { ...POD.metadata, labels: { ...labels, team: "shop" } } },
    );
    this.#rightAnswer = text;
  }
}
