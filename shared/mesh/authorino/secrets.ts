/** The Secrets that one of Authorino's rules reads. They are in its AuthConfig's namespace, unless it says `allNamespaces`. */
import * as z from "zod";

const named = z.object({ name: z.string().default("") });
const selecting = z.object({ allNamespaces: z.boolean().optional() });
const http = z.object({ sharedSecretRef: named, oauth2: z.object({ clientSecretRef: named }) }).partial();
const withCredentials = z.object({ credentialsRef: named });

const rule = z
  .object({
    apiKey: selecting,
    x509: selecting,
    oauth2Introspection: withCredentials,
    uma: withCredentials,
    http,
    opa: z.object({ externalPolicy: http.optional() }),
    spicedb: http,
    wristband: z.object({ signingKeyRefs: z.array(named) }),
  })
  .partial();

export interface SecretUses {
  /** Where it picks Secrets by their labels, if it does. */
  selects?: "locally" | "everywhere";
  names: string[];
}

/** A rule that cannot be read is taken to select Secrets. */
export function listSecretUses(stored: unknown): SecretUses {
  const methods = rule.safeParse(stored).data;
  if (!methods) return { selects: "locally", names: [] };
  const calls = [methods.http, methods.opa?.externalPolicy, methods.spicedb];
  const references = [
    methods.oauth2Introspection?.credentialsRef,
    methods.uma?.credentialsRef,
    ...calls.flatMap((call) => [call?.sharedSecretRef, call?.oauth2?.clientSecretRef]),
    ...(methods.wristband?.signingKeyRefs ?? []),
  ];
  const selector = methods.apiKey ?? methods.x509;
  return {
    selects: selector && (selector.allNamespaces ? "everywhere" : "locally"),
    names: references.flatMap((reference) => reference?.name ?? []),
  };
}
