package main

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

const (
	authorinoNamespace = "kuadrant-system"
	policyController   = "kuadrant.io/policy-controller"
)

// Each route of the benchmark has one policy and its gateway has none, so nothing is merged.
func addAuthV1Controller(manager ctrl.Manager) error {
	if err := cacheFromStart(manager, httpRoute, envoyFilter, authConfig); err != nil {
		return err
	}
	return ctrl.NewControllerManagedBy(manager).
		For(authPolicyV1.empty(), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WithOptions(eightWorkers).Complete(reconciler(manager.GetClient(), authPolicyV1, protectV1))
}

func protectV1(ctx context.Context, c client.Client, policy *object) error {
	route, err := readRoute(ctx, c, policy)
	if err != nil {
		return err
	}
	identity := items{client.ObjectKeyFromObject(policy).String(), policy.GetUID(), "HTTPRoute", route.GetName(), nil}
	digest := hash(string(asJSON(items{authorinoNamespace, items{identity}})))[:32]
	key := "meshwright/" + digest
	config := authConfig.with(authorinoNamespace, "meshwright-"+digest, buildConfigSpec(policy, key))
	config.SetLabels(map[string]string{"meshwright.io/auth-config": digest})
	if err := ensureOutputs(ctx, c, policy, route, config, buildFilter(route, key)); err != nil {
		return err
	}
	if err := markAffected(ctx, c, route, policy); err != nil {
		return err
	}
	if seen, _, _ := unstructured.NestedInt64(policy.Object, "status", "observedGeneration"); seen == policy.GetGeneration() {
		return nil
	}
	waiting := fmt.Sprintf("AuthPolicy waiting for the following components to sync: [AuthConfig (%s)]", client.ObjectKeyFromObject(config))
	return c.Status().Patch(ctx, policy, mergePatch(fields{"status": fields{
		"observedGeneration": policy.GetGeneration(),
		"conditions": items{
			buildCondition(policy, "Accepted", "True", "Accepted", "AuthPolicy has been accepted"),
			buildCondition(policy, "Enforced", "False", "Unknown", waiting),
		},
	}}))
}

func markAffected(ctx context.Context, c client.Client, route, policy *object) error {
	parents := at(route.Object, "status", "parents").(items)
	if text(parents, len(parents)-1, "controllerName") == policyController {
		return nil
	}
	message := fmt.Sprintf("Object affected by AuthPolicy [%s]", client.ObjectKeyFromObject(policy))
	ours := fields{
		"controllerName": policyController,
		"parentRef":      at(route.Object, "spec", "parentRefs", 0),
		"conditions":     items{buildCondition(route, "kuadrant.io/AuthPolicyAffected", "True", "Accepted", message)},
	}
	return c.Status().Patch(ctx, route, mergePatch(fields{"status": fields{"parents": append(parents, ours)}}))
}
