/** What can be chosen about an install. Kustomize components and `meshwright manifests` both choose through this. */
export interface InstallOptions {
  /** Environment variables for the functions' containers. The functions must have been built with the same. */
  settings?: Readonly<Record<string, string>>;
  /** Versions to watch in place of the preferred ones, such as `access.smi-spec.io/v1alpha1`. */
  apiVersions?: readonly string[];
  /** Also watch the kinds whose CRDs the function can do without. */
  optionalKinds?: boolean;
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
