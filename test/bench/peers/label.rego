# OPA answers POST / with this rule. Its patch is a constant, so it pays for no diff.
package system

main := {
	"apiVersion": "admission.k8s.io/v1",
	"kind": "AdmissionReview",
	"response": {
		"uid": input.request.uid,
		"allowed": true,
		"patchType": "JSONPatch",
		"patch": base64.encode(json.marshal([{"op": "add", "path": "/metadata/labels/team", "value": "shop"}])),
	},
} if {
	input.request.kind.kind == "Pod"
	input.request.operation == "CREATE"
}
