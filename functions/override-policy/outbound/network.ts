/** Name resolution and one HTTP exchange, as two steps, so that a guard can stand between them. */
import type { LookupAddress } from "node:dns";
import { lookup } from "node:dns/promises";
import http from "node:http";
import https from "node:https";
import type { LookupFunction } from "node:net";
import type { ClientTls } from "./outbound.ts";

/** Shorter than the five seconds after which many servers close an idle connection. */
const IDLE_MS = 4000;

export interface Exchange {
  method: string;
  url: URL;
  /** The only addresses to connect to. The URL's host is not resolved again. */
  addresses: readonly LookupAddress[];
  headers: Record<string, string[]>;
  body?: string;
  tls?: ClientTls;
  signal: AbortSignal;
}

/** The part of Node's `IncomingMessage` that is read. Raw lists alternate names and values. */
export interface Answer extends AsyncIterable<Uint8Array> {
  statusCode?: number;
  rawHeaders: string[];
  rawTrailers: string[];
  destroy(): void;
}

export interface Network {
  resolve(host: string): Promise<LookupAddress[]>;
  /** Resolves once the headers are in. It follows no redirect and uses no proxy. */
  send(exchange: Exchange): Promise<Answer>;
}

export function systemNetwork(): Network {
  const plain = new http.Agent({ keepAlive: true, timeout: IDLE_MS });
  const secure = new https.Agent({ keepAlive: true, timeout: IDLE_MS });

  function send(exchange: Exchange): Promise<Answer> {
    const { method, url, addresses, headers, body, tls, signal } = exchange;
    const [protocol, agent] = url.protocol === "https:" ? [https, secure] : [http, plain];
    return new Promise((resolve, reject) => {
      let answered = false;
      const options = { ...tls, method, headers, agent, signal, lookup: answerWith(addresses) };
      const request = protocol.request(url, options, (answer) => {
        answered = true;
        resolve(answer);
      });
      request.on("error", (error: NodeJS.ErrnoException) => {
        // The server closed a kept connection just as we used it.
        if (!answered && request.reusedSocket && error.code === "ECONNRESET") resolve(send(exchange));
        else reject(error);
      });
      request.end(body);
    });
  }

  return { resolve: (host) => lookup(host, { all: true }), send };
}

function answerWith(addresses: readonly LookupAddress[]): LookupFunction {
  return (_host, { all }, done) => {
    const [first] = addresses;
    if (all || !first) done(null, [...addresses]);
    else done(null, first.address, first.family);
  };
}
