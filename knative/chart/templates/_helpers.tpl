{{- /*
The other templates are generated, and call these. A helper with several arguments takes a list that starts with the
root context. declarations.yaml, which is generated too, describes the watched kinds and the components.
*/}}

{{- define "meshwright.image" -}}
{{- $repository := required "Set image.repository to where you have pushed the image of knative/Dockerfile." .Values.image.repository -}}
{{ $repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{- /* Kubernetes expands $(NAME) in a variable, and makes $ of $$. Helm reads a file's large integers as floats. */}}
{{- define "meshwright.settings" -}}
{{- range $name, $value := .Values.settings }}
{{- $text := kindIs "float64" $value | ternary (int64 $value) $value | toString }}
- {{ dict "name" $name "value" (replace "$" "$$" $text) | toJson }}
{{- end }}
{{- end }}

{{- /* Takes a workload's name, and its default resources as JSON. */}}
{{- define "meshwright.resources" -}}
{{- $given := index (first .).Values.resources (index . 1) | default dict -}}
{{ mergeOverwrite (fromJson (index . 2)) $given | toJson }}
{{- end }}

{{- /* The rights for MESHWRIGHT_REFERENCE_KINDS. It forms plurals as shared/cluster/kind-resolver.ts does. */}}
{{- define "meshwright.referenceRules" -}}
{{- $verbs := splitList "," (last .) }}
{{- range (first .).Values.settings.MESHWRIGHT_REFERENCE_KINDS | default "" | nospace | splitList "," | compact }}
{{- if not (regexMatch "^([a-z0-9.-]+/)?v[a-z0-9]+/[A-Z][A-Za-z0-9]*$" .) }}
{{- fail (printf "MESHWRIGHT_REFERENCE_KINDS: %q is not like v1/Service or apps/v1/Deployment." .) }}
{{- end }}
{{- $parts := splitList "/" . }}
{{- $group := eq (len $parts) 3 | ternary (first $parts) "" }}
{{- $name := lower (last $parts) }}
{{- $plural := printf "%ss" $name }}
{{- if eq $name "endpoints" }}{{ $plural = $name }}
{{- else if regexMatch "[^aeiou]y$" $name }}{{ $plural = printf "%sies" (trimSuffix "y" $name) }}
{{- else if regexMatch "(s|x|ch|sh)$" $name }}{{ $plural = printf "%ses" $name }}
{{- end }}
{{- if and (not $group) (eq $plural "secrets") }}{{ fail "MESHWRIGHT_REFERENCE_KINDS: a policy may never read Secrets." }}{{ end }}
- {{ dict "apiGroups" (list $group) "resources" (list $plural) "verbs" $verbs | toJson }}
{{- end }}
{{- end }}

{{- /*
The version in which to watch a resource: that of a chosen component, or else the first that the cluster serves, or else
the preferred one. For an optional kind that is missing, a served version of its group keeps the adapter alive.
*/}}
{{- define "meshwright.version" -}}
{{- $root := first . }}
{{- $declared := $root.Files.Get "declarations.yaml" | fromYaml }}
{{- $kind := index $declared.kinds (last .) }}
{{- $chosen := list }}{{ $served := list }}{{ $inGroup := list }}
{{- range $version := $kind.versions }}
{{- $api := printf "%s/%s" $kind.group $version | trimPrefix "/" }}
{{- range $name, $component := $declared.components }}
{{- if and (index $root.Values.components $name) (has $api $component.apiVersions) }}{{ $chosen = append $chosen $version }}{{ end }}
{{- end }}
{{- if $root.Capabilities.APIVersions.Has (printf "%s/%s" $api $kind.kind) }}{{ $served = append $served $version }}{{ end }}
{{- if and (not $kind.createdBy) ($root.Capabilities.APIVersions.Has $api) }}{{ $inGroup = append $inGroup $version }}{{ end }}
{{- end }}
{{- /* A CRD of ours that is there is never replaced, so its version counts for more than the one to create. */}}
{{- if $kind.createdBy }}{{ $chosen = concat $served $chosen }}{{ end }}
{{- concat $chosen $served $inGroup $kind.versions | first }}
{{- end }}

{{- /*
Whether to render a source. It takes the component that an optional source belongs to, or "", and then the resources
without which the source cannot start or has no use. The function itself is installed either way, so once such a CRD
appears its policies are enforced at the next sweep.

Without a cluster, as under `helm template`, even Knative's API is missing. The result is then that of kustomize.
*/}}
{{- define "meshwright.watches" -}}
{{- $root := first . }}
{{- $component := index . 1 }}
{{- $kinds := ($root.Files.Get "declarations.yaml" | fromYaml).kinds }}
{{- $apis := $root.Capabilities.APIVersions }}
{{- $isWanted := true }}
{{- if and $component (index $root.Values.components $component) }}
{{- else if not ($apis.Has "serving.knative.dev/v1") }}{{ $isWanted = not $component }}
{{- else }}
{{- range $resource := slice . 2 }}
{{- $kind := index $kinds $resource }}
{{- $version := include "meshwright.version" (list $root $resource) }}
{{- $isServed := $apis.Has (printf "%s/%s/%s" $kind.group $version $kind.kind | trimPrefix "/") }}
{{- $isCreated := and $kind.createdBy (index $root.Values.functions $kind.createdBy) (not (index $root.Values.components "no-crds")) }}
{{- /* A CRD of that name in another version keeps ours from being created. */}}
{{- range $apis }}{{ if eq (regexReplaceAll "/.*/" . "/") (printf "%s/%s" $kind.group $kind.kind) }}{{ $isCreated = false }}{{ end }}{{ end }}
{{- if not (or $isServed $isCreated) }}{{ $isWanted = false }}{{ end }}
{{- end }}
{{- end }}
{{- if $isWanted }}true{{ end }}
{{- end }}

{{- /* Refuses what the schema cannot explain. */}}
{{- define "meshwright.validate" -}}
{{- $declared := .Files.Get "declarations.yaml" | fromYaml }}
{{- $istioRoot := .Values.settings.MESHWRIGHT_ISTIO_ROOT_NAMESPACE | default "istio-system" }}
{{- if has .Values.namespace (append $declared.reservedNamespaces $istioRoot) }}
{{- fail (printf "namespace must be one of Meshwright's own, not %s." .Values.namespace) }}
{{- end }}
{{- if hasKey .Values.settings "MESHWRIGHT_NAMESPACE" }}{{ fail "Set namespace, in place of MESHWRIGHT_NAMESPACE." }}{{ end }}
{{- range list "PORT" "K_SERVICE" "K_CONFIGURATION" "K_REVISION" "MESHWRIGHT_REVIEWS" }}
{{- if hasKey $.Values.settings . }}{{ fail (printf "settings cannot change %s, which the install decides." .) }}{{ end }}
{{- end }}
{{- $takenBy := dict }}
{{- range $name, $component := $declared.components }}
{{- range keys $component.settings }}
{{- if hasKey $.Values.settings . }}
{{- fail (printf "%s also changes rights or sources. Use a component such as %s, or `meshwright manifests`." . $name) }}
{{- end }}
{{- end }}
{{- if index $.Values.components $name }}
{{- $subjects := keys $component.settings }}
{{- range $component.apiVersions }}{{ $subjects = append $subjects (dir .) }}{{ end }}
{{- range $subjects }}
{{- if hasKey $takenBy . }}{{ fail (printf "The components %s and %s both decide %s. Choose one." (get $takenBy .) $name .) }}{{ end }}
{{- $_ := set $takenBy . $name }}
{{- end }}
{{- end }}
{{- end }}
{{- if and .Values.components.broker (index .Values.components "direct-adapters") }}
{{- fail "The component broker is for ApiServerSources, and direct-adapters leaves none. Choose one." }}
{{- end }}
{{- end }}
