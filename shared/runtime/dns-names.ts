/** The two forms of name that Kubernetes validates. */
import * as z from "zod";

const LABEL = "[a-z0-9](?:[-a-z0-9]*[a-z0-9])?";

/** The name of a Namespace or a Service. */
export const dnsLabel = z
  .string()
  .max(63)
  .regex(new RegExp(`^${LABEL}$`), "expected lower-case letters, digits and '-'");

/** The name of most other objects. */
export const dnsSubdomain = z
  .string()
  .max(253)
  .regex(new RegExp(`^${LABEL}(?:\\.${LABEL})*$`), "expected lower-case letters, digits, '-' and '.'");
