// A conventional operator that writes what Meshwright writes for the benchmark's inputs, and handles no other input.
//
// Usage: KUBECONFIG=FILE meshwright-bench-operator traffic-target|auth-policy|auth-policy-v1
package main

import (
	"context"
	"log"
	"os"

	"github.com/go-logr/logr"
	"k8s.io/client-go/tools/clientcmd"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

var eightWorkers = controller.Options{MaxConcurrentReconciles: 8}

var controllers = map[string]func(ctrl.Manager) error{
	"traffic-target": addTrafficControllers,
	"auth-policy":    addAuthControllers,
	"auth-policy-v1": addAuthV1Controller,
}

func main() {
	if len(os.Args) != 2 || controllers[os.Args[1]] == nil {
		log.Fatal("name one of traffic-target, auth-policy and auth-policy-v1")
	}
	if err := run(controllers[os.Args[1]]); err != nil {
		log.Fatal(err)
	}
}

func run(addControllers func(ctrl.Manager) error) error {
	ctrl.SetLogger(logr.Discard())
	// Only this file, so that it can never fall back to a cluster of the machine's.
	file, err := os.ReadFile(os.Getenv("KUBECONFIG"))
	if err != nil {
		return err
	}
	config, err := clientcmd.RESTConfigFromKubeConfig(file)
	if err != nil {
		return err
	}
	config.QPS = -1 // No client-side rate limit.
	manager, err := ctrl.NewManager(config, ctrl.Options{
		Metrics: metrics.Options{BindAddress: "0"},
		Client:  client.Options{Cache: &client.CacheOptions{Unstructured: true}},
	})
	if err != nil {
		return err
	}
	if err := addControllers(manager); err != nil {
		return err
	}
	return manager.Start(ctrl.SetupSignalHandler())
}

// cacheFromStart spares the first reconcile the wait for an informer of a kind that it only reads.
func cacheFromStart(manager ctrl.Manager, kinds ...kind) error {
	for _, k := range kinds {
		if _, err := manager.GetCache().GetInformer(context.Background(), k.empty()); err != nil {
			return err
		}
	}
	return nil
}
