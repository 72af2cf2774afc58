// Package election sets up client-go's election from the command line.
package election

import (
	"flag"
	"log"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

var (
	kubeconfig    = flag.String("kubeconfig", "", "the API server and the credentials")
	namespace     = flag.String("namespace", "", "where the Leases are")
	leaseDuration = flag.Duration("lease-duration", 0, "as in client-go")
	renewDeadline = flag.Duration("renew-deadline", 0, "as in client-go")
	// RetryPeriod is the time between two tries.
	RetryPeriod = flag.Duration("retry-period", 0, "as in client-go")
)

// Server reads the kubeconfig, or exits.
func Server() *rest.Config {
	server, err := clientcmd.BuildConfigFromFlags("", *kubeconfig)
	if err != nil {
		log.Fatal(err)
	}
	return server
}

// Config describes one candidate's part in one election, or exits.
func Config(server *rest.Config, lease, identity string, callbacks leaderelection.LeaderCallbacks) leaderelection.LeaderElectionConfig {
	// As in kube-scheduler: a request times out after half of the renew deadline.
	lock, err := resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, *namespace, lease,
		resourcelock.ResourceLockConfig{Identity: identity}, server, *renewDeadline)
	if err != nil {
		log.Fatal(err)
	}
	return leaderelection.LeaderElectionConfig{
		Lock:          lock,
		LeaseDuration: *leaseDuration,
		RenewDeadline: *renewDeadline,
		RetryPeriod:   *RetryPeriod,
		Callbacks:     callbacks,
	}
}
