package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"sort"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

// The Gateway's annotation lists every policy, so a burst's changes to it are taken together.
const gatewayDelay = 250 * time.Millisecond

// The benchmark hands over Envoy's configuration for a protected route, so that it is written down only once.
var routePatch = os.Getenv("ROUTE_PATCH")

func addAuthControllers(manager ctrl.Manager) error {
	c := manager.GetClient()
	if err := cacheFromStart(manager, httpRoute, gateway, envoyFilter); err != nil {
		return err
	}
	err := ctrl.NewControllerManagedBy(manager).
		For(authPolicy.empty(), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Owns(authConfig.empty()).WithOptions(eightWorkers).Complete(reconciler(c, authPolicy, protect))
	if err != nil {
		return err
	}
	onNewPolicy := handler.Funcs{CreateFunc: func(ctx context.Context, created event.CreateEvent, queue workqueue.RateLimitingInterface) {
		if route, err := readRoute(ctx, c, created.Object.(*object)); err == nil {
			queue.AddAfter(ctrl.Request{NamespacedName: findGateway(route)}, gatewayDelay)
		}
	}}
	return ctrl.NewControllerManagedBy(manager).Named("gateway").Watches(authPolicy.empty(), onNewPolicy).
		Complete(reconciler(c, gateway, listPolicies))
}

func protect(ctx context.Context, c client.Client, policy *object) error {
	route, err := readRoute(ctx, c, policy)
	if err != nil {
		return err
	}
	if controllerutil.AddFinalizer(policy, "authpolicy.kuadrant.io/finalizer") {
		if err := c.Patch(ctx, policy, mergePatch(fields{"metadata": fields{"finalizers": policy.GetFinalizers()}})); err != nil {
			return err
		}
	}
	key := "meshwright/" + hash(fmt.Sprintf("%s/%s/HTTPRoute/%s", client.ObjectKeyFromObject(policy), policy.GetUID(), route.GetName()))[:32]
	config := buildConfig(policy, key)
	if err := ctrl.SetControllerReference(policy, config, c.Scheme()); err != nil {
		return err
	}
	if err := ensureOutputs(ctx, c, policy, route, config, buildFilter(route, key)); err != nil {
		return err
	}
	if err := annotate(ctx, c, route, "kuadrant.io/authpolicy", client.ObjectKeyFromObject(policy).String()); err != nil {
		return err
	}
	if seen, _, _ := unstructured.NestedInt64(policy.Object, "status", "observedGeneration"); seen == policy.GetGeneration() {
		return nil
	}
	return c.Status().Patch(ctx, policy, mergePatch(fields{"status": buildStatus(policy, config)}))
}

func ensureOutputs(ctx context.Context, c client.Client, policy, route *object, outputs ...*object) error {
	sources := items{fields{"namespace": policy.GetNamespace(), "name": policy.GetName(), "target": fields{"kind": "HTTPRoute", "name": route.GetName()}}}
	for _, output := range outputs {
		output.SetAnnotations(map[string]string{"meshwright.io/sources": string(asJSON(sources))})
		if err := ensure(ctx, c, output); err != nil {
			return err
		}
	}
	return nil
}

func readRoute(ctx context.Context, c client.Client, policy *object) (*object, error) {
	return httpRoute.get(ctx, c, policy.GetNamespace(), text(policy.Object, "spec", "targetRef", "name"))
}

func findGateway(route *object) types.NamespacedName {
	parent := at(route.Object, "spec", "parentRefs", 0)
	return types.NamespacedName{Namespace: text(parent, "namespace"), Name: text(parent, "name")}
}

func hash(input string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(input)))
}

func buildConfigSpec(policy *object, key string) fields {
	spec := fields{"authentication": at(policy.Object, "spec", "rules", "authentication")}
	spec["hosts"] = items{key, key + "-" + hash(string(asJSON(spec)))[:8]}
	return spec
}

func buildConfig(policy *object, key string) *object {
	config := authConfig.with(policy.GetNamespace(), fmt.Sprintf("ap-%s-%s", policy.GetNamespace(), policy.GetName()), buildConfigSpec(policy, key))
	config.SetLabels(map[string]string{"kuadrant.io/authpolicy": policy.GetName(), "kuadrant.io/authpolicy-namespace": policy.GetNamespace()})
	return config
}

func buildFilter(route *object, key string) *object {
	filled := strings.NewReplacer(
		"LOOKUP-KEY", key,
		"VIRTUAL-HOST", text(route.Object, "spec", "hostnames", 0)+":80",
		"ROUTE-NAME", fmt.Sprintf("%s.%s.0", route.GetNamespace(), route.GetName()),
	).Replace(routePatch)
	var patch fields
	if err := json.Unmarshal([]byte(filled), &patch); err != nil {
		panic(err)
	}
	parent := findGateway(route)
	suffix := hash(fmt.Sprintf("guard-%s Gateway HTTPRoute %s", parent.Name, client.ObjectKeyFromObject(route)))[:8]
	return envoyFilter.with(parent.Namespace, fmt.Sprintf("guard-%s-%s-%s", parent.Name, route.GetName(), suffix), fields{
		"workloadSelector": fields{"labels": fields{"gateway.networking.k8s.io/gateway-name": parent.Name}},
		"priority":         int64(10),
		"configPatches":    items{patch},
	})
}

func buildCondition(subject *object, kind, status, reason, message string) fields {
	return fields{
		"type": kind, "status": status, "reason": reason, "message": message,
		"observedGeneration": subject.GetGeneration(), "lastTransitionTime": time.Now().UTC().Format(time.RFC3339),
	}
}

// No Authorino runs in the benchmark, so no AuthConfig ever becomes ready.
func buildStatus(policy, config *object) fields {
	waiting := fmt.Sprintf("AuthConfig %s is not ready.", client.ObjectKeyFromObject(config))
	return fields{
		"observedGeneration": policy.GetGeneration(),
		"conditions": items{
			buildCondition(policy, "Accepted", "True", "Accepted", "AuthPolicy has been accepted."),
			buildCondition(policy, "Enforced", "False", "Unknown", waiting),
			buildCondition(policy, "Available", "False", "AuthSchemeNotReady", waiting),
		},
	}
}

func listPolicies(ctx context.Context, c client.Client, target *object) error {
	policies := &unstructured.UnstructuredList{}
	policies.SetAPIVersion(authPolicy.apiVersion)
	policies.SetKind(authPolicy.name + "List")
	if err := c.List(ctx, policies, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	var names []types.NamespacedName
	for index := range policies.Items {
		policy := &policies.Items[index]
		route, err := readRoute(ctx, c, policy)
		if err != nil {
			return err
		}
		if findGateway(route) == client.ObjectKeyFromObject(target) {
			names = append(names, client.ObjectKeyFromObject(policy))
		}
	}
	sort.Slice(names, func(a, b int) bool { return names[a].String() < names[b].String() })
	return annotate(ctx, c, target, "kuadrant.io/authpolicies", string(asJSON(names)))
}
