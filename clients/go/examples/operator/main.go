// Command operator is a kubebuilder main.go on leasehold. The two marked lines are the whole change.
// See docs/controller-runtime.md.
package main

import (
	"flag"
	"log/slog"
	"os"
	"time"

	"github.com/go-logr/logr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/metrics/filters"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	leasehold "leasehold/clients/go/controllerruntime" // added
)

func main() {
	hostname, _ := os.Hostname()
	name := flag.String("name", hostname, "what to write on each ConfigMap")
	resync := flag.Duration("resync", time.Hour, "how often to reconcile each ConfigMap anyway")
	namespace := flag.String("namespace", "default", "where the ConfigMaps are")
	leaseNamespace := flag.String("leader-election-namespace", "", "where the Lease is (default: the pod's namespace)")
	lease := flag.String("leader-election-id", "operator", "the Lease's name")
	metricsAddress := flag.String("metrics-bind-address", "0", "where to serve protected metrics; 0 for nowhere")
	probeAddress := flag.String("health-probe-bind-address", "0", "where to serve probes; 0 for nowhere")
	flag.Parse()
	ctrl.SetLogger(logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, nil)))

	mgr, err := leasehold.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{ // was ctrl.NewManager
		Cache: cache.Options{DefaultNamespaces: map[string]cache.Config{*namespace: {}}},
		Metrics: metricsserver.Options{
			BindAddress:    *metricsAddress,
			SecureServing:  true,
			FilterProvider: filters.WithAuthenticationAndAuthorization,
		},
		HealthProbeBindAddress:        *probeAddress,
		LeaderElection:                true,
		LeaderElectionID:              *lease,
		LeaderElectionNamespace:       *leaseNamespace,
		LeaderElectionReleaseOnCancel: true,
	})
	exitOn(err)
	reconciler := &Reconciler{Client: mgr.GetClient(), Name: *name, Resync: *resync}
	exitOn(reconciler.SetupWithManager(mgr))
	exitOn(mgr.AddHealthzCheck("healthz", healthz.Ping))
	exitOn(mgr.AddReadyzCheck("readyz", healthz.Ping))
	exitOn(mgr.Start(ctrl.SetupSignalHandler()))
}

func exitOn(err error) {
	if err != nil {
		ctrl.Log.Error(err, "exiting")
		os.Exit(1)
	}
}
