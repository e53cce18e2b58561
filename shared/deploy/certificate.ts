/** A webhook's certificate, from cert-manager. */
import { typeMeta } from "../cluster/kind.ts";
import type { KubeObject } from "../cluster/object.ts";
import { Certificate, Issuer } from "./kinds.ts";
import { metadataOf, namesOf, type Site } from "./names.ts";

const TEN_YEARS = "87600h";

/** An authority stands in between, so that a renewal changes no `caBundle` and no review fails meanwhile. */
export function certificates(site: Site): KubeObject[] {
  const { webhook, certificate } = namesOf(site.name);
  const [root, authority] = [`${webhook}-root`, `${webhook}-ca`];
  return [
    { ...typeMeta(Issuer), metadata: metadataOf(site, root), spec: { selfSigned: {} } },
    {
      ...typeMeta(Certificate),
      metadata: metadataOf(site, authority),
      spec: {
        isCA: true,
        commonName: authority,
        duration: TEN_YEARS,
        secretName: authority,
        privateKey: { algorithm: "ECDSA", rotationPolicy: "Never" },
        issuerRef: { name: root },
      },
    },
    { ...typeMeta(Issuer), metadata: metadataOf(site, authority), spec: { ca: { secretName: authority } } },
    {
      ...typeMeta(Certificate),
      metadata: metadataOf(site, webhook),
      spec: {
        dnsNames: [`${webhook}.${site.namespace}.svc`],
        secretName: certificate,
        privateKey: { algorithm: "ECDSA", rotationPolicy: "Always" },
        issuerRef: { name: authority },
      },
    },
  ];
}

/** On a webhook configuration, this has cert-manager fill in `caBundle`. Without cert-manager it does nothing. */
export function caInjection({ name, namespace }: Site): Record<string, string> {
  return { "cert-manager.io/inject-ca-from": `${namespace}/${namesOf(name).webhook}` };
}
