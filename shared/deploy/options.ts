/** What can be chosen about an install. The chart, the kustomize components and `meshwright manifests` all choose through this. */
export interface InstallOptions {
  /** Environment variables for the functions' containers. The functions must have been built with the same. */
  settings?: Readonly<Record<string, string>>;
  /** Versions to watch in place of the preferred ones, such as `access.smi-spec.io/v1alpha1`. */
  apiVersions?: readonly string[];
  /** Also watch the kinds that need a source of their own because their CRDs are optional: all, or these resources. */
  optionalKinds?: boolean | readonly string[];
  /** Run Knative's adapter as plain Deployments, in place of ApiServerSources. */
  directAdapters?: boolean;
  /** Send the ApiServerSources' events through a Broker. */
  broker?: boolean;
  /** Ping the functions that can stop so seldom that they do. */
  scaleToZero?: boolean;
  /** Leave the functions' own CRDs to someone else. Otherwise each function creates those that the cluster lacks. */
  skipCrds?: boolean;
  /** Where a function has several CRDs of one name, create the one that serves one of these, such as `kuadrant.io/v1`. */
  crdVersions?: readonly string[];
  /** Have cert-manager issue the webhooks' certificates. Otherwise the user may create their Secrets, or the registrars issue them. */
  certManager?: boolean;
  /** An authority that the API server is to trust beside the webhooks' own certificates, as PEM in base64. */
  caBundle?: string;
  /** The functions whose reviews a Knative Service answers, in place of a Deployment. */
  knativeReviews?: readonly string[];
  image?: string;
  /** That of Knative's ApiServerSource adapter. */
  adapterImage?: string;
  /** The files in the image that hold a user's own functions. */
  modules?: readonly string[];
}
