package main

import (
	"context"
	"encoding/json"
	"reflect"

	"k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type (
	object = unstructured.Unstructured
	fields = map[string]any
	items  = []any
)

type kind struct{ apiVersion, name string }

var (
	authConfig          = kind{"authorino.kuadrant.io/v1beta3", "AuthConfig"}
	authPolicy          = kind{"kuadrant.io/v1beta2", "AuthPolicy"}
	authPolicyV1        = kind{"kuadrant.io/v1", "AuthPolicy"}
	authorizationPolicy = kind{"security.istio.io/v1", "AuthorizationPolicy"}
	envoyFilter         = kind{"networking.istio.io/v1alpha3", "EnvoyFilter"}
	gateway             = kind{"gateway.networking.k8s.io/v1", "Gateway"}
	httpRoute           = kind{"gateway.networking.k8s.io/v1", "HTTPRoute"}
	httpRouteGroup      = kind{"specs.smi-spec.io/v1alpha4", "HTTPRouteGroup"}
	namespace           = kind{"v1", "Namespace"}
	trafficTarget       = kind{"access.smi-spec.io/v1alpha3", "TrafficTarget"}
)

func (k kind) empty() *object {
	return &object{Object: fields{"apiVersion": k.apiVersion, "kind": k.name}}
}

func (k kind) with(namespace, name string, spec fields) *object {
	made := k.empty()
	made.SetNamespace(namespace)
	made.SetName(name)
	made.Object["spec"] = spec
	return made
}

// get reads from the informer's cache.
func (k kind) get(ctx context.Context, c client.Client, namespace, name string) (*object, error) {
	found := k.empty()
	return found, c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, found)
}

// at follows a path of keys and indexes.
func at(value any, path ...any) any {
	for _, step := range path {
		if index, ok := step.(int); ok {
			value = value.(items)[index]
		} else {
			value = value.(fields)[step.(string)]
		}
	}
	return value
}

func text(value any, path ...any) string {
	return at(value, path...).(string)
}

// ensure writes only when the cache lacks the object or holds another spec.
func ensure(ctx context.Context, c client.Client, wanted *object) error {
	found, err := kind{wanted.GetAPIVersion(), wanted.GetKind()}.get(ctx, c, wanted.GetNamespace(), wanted.GetName())
	if errors.IsNotFound(err) {
		// If the cache lags, this fails with AlreadyExists. The retry then compares the stored spec.
		return c.Create(ctx, wanted)
	}
	if err != nil || reflect.DeepEqual(found.Object["spec"], wanted.Object["spec"]) {
		return err
	}
	found.Object["spec"] = wanted.Object["spec"]
	found.SetAnnotations(labels.Merge(found.GetAnnotations(), wanted.GetAnnotations()))
	return c.Update(ctx, found)
}

func annotate(ctx context.Context, c client.Client, target *object, key, value string) error {
	if target.GetAnnotations()[key] == value {
		return nil
	}
	return c.Patch(ctx, target, mergePatch(fields{"metadata": fields{"annotations": fields{key: value}}}))
}

func mergePatch(patch fields) client.Patch {
	return client.RawPatch(types.MergePatchType, asJSON(patch))
}

func asJSON(value any) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return encoded
}
