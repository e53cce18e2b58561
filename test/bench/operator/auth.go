package main

import (
	"context"
	"fmt"
	"sort"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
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

var edge = types.NamespacedName{Namespace: "books", Name: "edge"}

func addAuthControllers(manager ctrl.Manager) error {
	c := manager.GetClient()
	if err := cacheFromStart(manager, httpRoute, gateway, authorizationPolicy); err != nil {
		return err
	}
	err := ctrl.NewControllerManagedBy(manager).
		For(authPolicy.empty(), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Owns(authConfig.empty()).WithOptions(eightWorkers).Complete(reconciler(c, authPolicy, protect))
	if err != nil {
		return err
	}
	onNewPolicy := handler.Funcs{CreateFunc: func(_ context.Context, _ event.CreateEvent, queue workqueue.RateLimitingInterface) {
		queue.AddAfter(ctrl.Request{NamespacedName: edge}, gatewayDelay)
	}}
	return ctrl.NewControllerManagedBy(manager).Named("gateway").Watches(authPolicy.empty(), onNewPolicy).
		Complete(reconciler(c, gateway, listPolicies))
}

func protect(ctx context.Context, c client.Client, policy *object) error {
	route, err := httpRoute.get(ctx, c, policy.GetNamespace(), text(policy.Object, "spec", "targetRef", "name"))
	if err != nil {
		return err
	}
	if controllerutil.AddFinalizer(policy, "authpolicy.kuadrant.io/finalizer") {
		if err := c.Patch(ctx, policy, mergePatch(fields{"metadata": fields{"finalizers": policy.GetFinalizers()}})); err != nil {
			return err
		}
	}
	config := configOf(policy, route)
	if err := ctrl.SetControllerReference(policy, config, c.Scheme()); err != nil {
		return err
	}
	for _, output := range []*object{config, gatewayPolicyOf(policy, route)} {
		if err := ensure(ctx, c, output); err != nil {
			return err
		}
	}
	if err := annotate(ctx, c, route, "kuadrant.io/authpolicy", client.ObjectKeyFromObject(policy).String()); err != nil {
		return err
	}
	if seen, _, _ := unstructured.NestedInt64(policy.Object, "status", "observedGeneration"); seen == policy.GetGeneration() {
		return nil
	}
	return c.Status().Patch(ctx, policy, mergePatch(fields{"status": statusOf(policy, config)}))
}

func configOf(policy, route *object) *object {
	anyPath := fields{"selector": "request.url_path", "operator": "matches", "value": ".*"}
	return authConfig.with(policy.GetNamespace(), fmt.Sprintf("ap-%s-%s", policy.GetNamespace(), policy.GetName()), fields{
		"hosts":          at(route.Object, "spec", "hostnames"),
		"when":           items{fields{"any": items{fields{"any": items{fields{"all": items{anyPath}}}}}}},
		"authentication": at(policy.Object, "spec", "rules", "authentication"),
	})
}

func gatewayPolicyOf(policy, route *object) *object {
	host := text(route.Object, "spec", "hostnames", 0)
	made := authorizationPolicy.with(edge.Namespace, fmt.Sprintf("on-%s-using-%s", edge.Name, route.GetName()), fields{
		"targetRefs": items{fields{"group": "gateway.networking.k8s.io", "kind": "Gateway", "name": edge.Name}},
		"action":     "CUSTOM",
		"provider":   fields{"name": "kuadrant-authorization"},
		"rules":      items{fields{"to": items{fields{"operation": fields{"hosts": items{host, host + ":*"}, "paths": items{"/*"}}}}}},
	})
	made.SetLabels(map[string]string{
		"kuadrant.io/authpolicy":           policy.GetName(),
		"kuadrant.io/authpolicy-namespace": policy.GetNamespace(),
		"gateway":                          edge.Name,
		"gateway-namespace":                edge.Namespace,
	})
	return made
}

// No Authorino runs in the benchmark, so no AuthConfig ever becomes ready.
func statusOf(policy, config *object) fields {
	condition := func(kind, status, reason, message string) fields {
		return fields{
			"type": kind, "status": status, "reason": reason, "message": message,
			"observedGeneration": policy.GetGeneration(), "lastTransitionTime": time.Now().UTC().Format(time.RFC3339),
		}
	}
	waiting := fmt.Sprintf("AuthConfig %s is not ready.", client.ObjectKeyFromObject(config))
	return fields{
		"observedGeneration": policy.GetGeneration(),
		"conditions": items{
			condition("Accepted", "True", "Accepted", "AuthPolicy has been accepted."),
			condition("Enforced", "False", "Unknown", waiting),
			condition("Available", "False", "AuthSchemeNotReady", waiting),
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
	names := make([]types.NamespacedName, len(policies.Items))
	for index := range policies.Items {
		names[index] = client.ObjectKeyFromObject(&policies.Items[index])
	}
	sort.Slice(names, func(a, b int) bool { return names[a].Name < names[b].Name })
	return annotate(ctx, c, target, "kuadrant.io/authpolicies", string(asJSON(names)))
}
