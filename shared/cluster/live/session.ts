/** The connection and its current credentials, shared by all calls and renewed as tokens rotate. */
import { unlessAborted } from "../../runtime/abort.ts";
import type { Clock } from "../../runtime/clock.ts";
import type { Connection, Credentials } from "./connection.ts";

const CREDENTIALS_LIFETIME_MS = 60_000;

export interface Access {
  server: URL;
  credentials: Credentials;
}

export class Session {
  readonly #locate: () => Promise<Connection>;
  readonly #clock: Clock;
  #connection: Connection | undefined;
  #latest: { access: Promise<Access>; expires: number; settled?: Access } | undefined;

  constructor(locate: () => Promise<Connection>, clock: Clock) {
    this.#locate = locate;
    this.#clock = clock;
  }

  /** Given credentials that were `refused`, it returns newer ones. Calls that are refused together share one renewal. */
  access(signal: AbortSignal | undefined, refused?: Access): Promise<Access> {
    const latest = this.#latest;
    const usable = latest && this.#clock.now() < latest.expires && !(refused && refused === latest.settled);
    return unlessAborted(usable ? latest.access : this.#renew(refused !== undefined), signal);
  }

  #renew(refused: boolean): Promise<Access> {
    const access = this.#read(refused);
    const expires = this.#clock.now() + CREDENTIALS_LIFETIME_MS;
    this.#latest = { access, expires };
    access.then(
      (settled) => {
        this.#latest = { access, expires, settled };
      },
      () => {
        this.#latest = undefined;
      },
    );
    return access;
  }

  async #read(refused: boolean): Promise<Access> {
    this.#connection ??= await this.#locate();
    return { server: this.#connection.server, credentials: await this.#connection.credentials(refused) };
  }
}
