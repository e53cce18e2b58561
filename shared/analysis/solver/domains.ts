/** The values that the search tries for each field of a request, and the order in which it fixes the fields. */
import { encodeAddress } from "../../mesh/predicate/addresses.ts";
import { type Field, splitField } from "../../mesh/predicate/fields.ts";

export interface Domain {
  regex: string;
  /** These are tried first, so that examples read well. */
  samples: readonly string[];
  /** The field can be absent: no identity, no method (raw TCP), no such header. */
  optional: boolean;
  /** A value of another form can occur too, if a pattern matches no other. */
  admitsNamed?: boolean;
}

const NAME = "[a-z0-9](?:[-a-z0-9.]*[a-z0-9])?";
const PORT = "[1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]";

// The search tries only paths that Envoy has normalized, since it matches no others. They have no dot segment, backslash or needless escape.
const ESCAPE = "%(?i:0[1-9a-f]|[189a-f][0-9a-f]|2[0-9a-cf]|3[a-f]|[46]0|5[b-e]|7[b-df])";
const NOT_A_DOT = String.raw`(?:[^/.%?#\\ ]|${ESCAPE})`;
const SEGMENT = String.raw`(?:\.{0,2}${NOT_A_DOT}|\.{3})(?:${NOT_A_DOT}|\.)*`;

const ADDRESSES: Domain = {
  regex: "^(?:4[01]{32}|6[01]{128})$",
  samples: ["198.51.100.1", "203.0.113.1"].map(encodeAddress),
  optional: false,
};

const DOMAINS = {
  source: {
    regex: `^${NAME}/ns/${NAME}/sa/${NAME}$`,
    samples: ["cluster.local/ns/any/sa/anyone", "cluster.local/ns/other/sa/other"],
    optional: true,
    admitsNamed: true,
  },
  port: { regex: `^(?:${PORT})$`, samples: ["80", "8080", "9090"], optional: false },
  host: { regex: String.raw`^[\w-]+(?:\.[\w-]+)*\.?(?::[0-9]+)?$`, samples: ["other.example"], optional: false },
  method: {
    regex: String.raw`^[A-Z][\w-]*$`,
    samples: ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"],
    optional: true,
  },
  "source ip": ADDRESSES,
  "remote ip": ADDRESSES,
  label: { regex: String.raw`^(?:[A-Za-z0-9](?:[\w.-]*[A-Za-z0-9])?)?$`, samples: ["other"], optional: true },
  claim: { regex: "^.+$", samples: ["other"], optional: true },
  header: { regex: "^(?:[^ ](?:.*[^ ])?)?$", samples: ["x"], optional: true },
  query: { regex: "^[^&# ]*$", samples: ["x"], optional: true },
  path: { regex: `^(?:/(?:${SEGMENT})?)+$`, samples: ["/", "/other"], optional: false },
} satisfies Record<string, Domain>;

const ORDER = Object.keys(DOMAINS);
const BY_KIND = new Map<string, Domain>(Object.entries(DOMAINS));

/** Returns `undefined` for a field that the search does not vary. */
export function findDomain(field: Field): Domain | undefined {
  return BY_KIND.get(splitField(field).kind);
}

export function requireDomain(field: Field): Domain {
  const domain = findDomain(field);
  if (!domain) throw new RangeError(`the search does not vary the ${field}`);
  return domain;
}

/** A plain host is in lower case, with no port and no final dot. */
export function isPlainHost(host: string | null): boolean {
  return !/[A-Z:]|\.$/.test(host ?? "");
}

/** Returns text that sorts in the order of the search. The path is usually last, so that by then the conditions on it can be joined. */
export function searchOrder(field: Field): string {
  return `${ORDER.indexOf(splitField(field).kind).toString(36)} ${field}`;
}
