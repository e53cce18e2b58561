package main

import (
	"context"
	"fmt"
	"strings"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const smi = "access.smi-spec.io/"

func addTrafficControllers(manager ctrl.Manager) error {
	c := manager.GetClient()
	if err := cacheFromStart(manager, httpRouteGroup); err != nil {
		return err
	}
	err := ctrl.NewControllerManagedBy(manager).For(namespace.empty()).WithOptions(eightWorkers).
		Complete(reconciler(c, namespace, denyByDefault))
	if err != nil {
		return err
	}
	return ctrl.NewControllerManagedBy(manager).For(trafficTarget.empty()).Owns(authorizationPolicy.empty()).
		WithOptions(eightWorkers).Complete(reconciler(c, trafficTarget, grant))
}

// reconciler calls apply with the object that a request names.
func reconciler(c client.Client, k kind, apply func(context.Context, client.Client, *object) error) reconcile.Func {
	return func(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
		found, err := k.get(ctx, c, request.Namespace, request.Name)
		if err != nil {
			return ctrl.Result{}, client.IgnoreNotFound(err)
		}
		return ctrl.Result{}, apply(ctx, c, found)
	}
}

func denyByDefault(ctx context.Context, c client.Client, space *object) error {
	if space.GetLabels()[smi+"default-deny"] != "true" {
		return nil
	}
	policy := authorizationPolicy.with(space.GetName(), "smi.default-deny", fields{"action": "ALLOW"})
	policy.SetAnnotations(map[string]string{smi + "closes": "*"})
	return ensure(ctx, c, policy)
}

func grant(ctx context.Context, c client.Client, target *object) error {
	space, spec := target.GetNamespace(), target.Object["spec"]
	group, err := httpRouteGroup.get(ctx, c, space, text(spec, "rules", 0, "name"))
	if err != nil {
		return err
	}
	match := at(group.Object, "spec", "matches", 0)
	principal := fmt.Sprintf("cluster.local/ns/%s/sa/%s", space, text(spec, "sources", 0, "name"))
	policy := authorizationPolicy.with(space, "smi-"+target.GetName(), fields{
		"selector": fields{"matchLabels": fields{smi + "service-account": at(spec, "destination", "name")}},
		"action":   "ALLOW",
		"rules": items{fields{
			"from": items{fields{"source": fields{"principals": items{principal}}}},
			"to": items{fields{"operation": fields{
				"methods": at(match, "methods"),
				"paths":   items{strings.TrimSuffix(text(match, "pathRegex"), "$")},
			}}},
		}},
	})
	policy.SetAnnotations(map[string]string{smi + "traffic-target": target.GetName()})
	if err := ctrl.SetControllerReference(target, policy, c.Scheme()); err != nil {
		return err
	}
	return ensure(ctx, c, policy)
}
