/** The entries that we keep in a Limitador's `spec.limits`. Each is named `rlp/NAMESPACE/POLICY/POSITION`. */
import * as z from "zod";

export const OUR_PREFIX = "rlp/";

export type Entry = z.output<typeof storedEntry>;

const ourName = z.object({ name: z.string().startsWith(OUR_PREFIX) });
const storedEntry = ourName.extend({
  namespace: z.string(),
  max_value: z.int(),
  seconds: z.int(),
  conditions: z.array(z.string()),
  variables: z.array(z.string()),
});

export function isOurs(entry: unknown): boolean {
  return ourName.safeParse(entry).success;
}

export function ourEntries(stored: readonly unknown[]): Entry[] {
  return stored.flatMap((entry) => storedEntry.safeParse(entry).data ?? []);
}

/** The `namespace/name` of the policy that the entry was made for. */
export function policyOf({ name }: Entry): string {
  return name.slice(OUR_PREFIX.length, name.lastIndexOf("/"));
}
