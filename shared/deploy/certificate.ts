/** A webhook's certificate, from cert-manager. */
import { typeMeta } from "../cluster/kind.ts";
import type { KubeObject } from "../cluster/object.ts";
import { Certificate, Issuer } from "./kinds.ts";
import { type FunctionInstall, installMetadata, installNames } from "./names.ts";

const TEN_YEARS = "87600h";

/** The registrar finds the Secret, and takes each renewal through a rotation. */
export function certificates(install: FunctionInstall): KubeObject[] {
  const { webhook, certificate } = installNames(install.name);
  const [root, authority] = [`${webhook}-root`, `${webhook}-ca`];
  return [
    { ...typeMeta(Issuer), metadata: installMetadata(install, root), spec: { selfSigned: {} } },
    {
      ...typeMeta(Certificate),
      metadata: installMetadata(install, authority),
      spec: {
        isCA: true,
        commonName: authority,
        duration: TEN_YEARS,
        secretName: authority,
        privateKey: { algorithm: "ECDSA", rotationPolicy: "Never" },
        issuerRef: { name: root },
      },
    },
    { ...typeMeta(Issuer), metadata: installMetadata(install, authority), spec: { ca: { secretName: authority } } },
    {
      ...typeMeta(Certificate),
      metadata: installMetadata(install, webhook),
      spec: {
        dnsNames: [`${webhook}.${install.namespace}.svc`],
        secretName: certificate,
        privateKey: { algorithm: "ECDSA", rotationPolicy: "Always" },
        issuerRef: { name: authority },
      },
    },
  ];
}
