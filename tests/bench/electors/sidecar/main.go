// Command sidecar is the least that one would write on client-go to do leasehold's job.
// GET /fence answers 200 while it leads, and 409 otherwise.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os/signal"
	"sync/atomic"
	"syscall"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

var (
	kubeconfig    = flag.String("kubeconfig", "", "the API server and the credentials")
	namespace     = flag.String("namespace", "", "where the Lease is")
	lease         = flag.String("lease", "", "its name")
	identity      = flag.String("identity", "", "this pod's name")
	listen        = flag.String("listen", "", "HOST:PORT")
	leaseDuration = flag.Duration("lease-duration", 0, "as in client-go")
	renewDeadline = flag.Duration("renew-deadline", 0, "as in client-go")
	retryPeriod   = flag.Duration("retry-period", 0, "as in client-go")
)

func main() {
	flag.Parse()
	config, err := clientcmd.BuildConfigFromFlags("", *kubeconfig)
	if err != nil {
		log.Fatal(err)
	}
	lock, err := resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, *namespace, *lease,
		resourcelock.ResourceLockConfig{Identity: *identity}, config, *renewDeadline)
	if err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", *listen)
	if err != nil {
		log.Fatal(err)
	}

	var term atomic.Pointer[context.Context]
	go http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		current := term.Load()
		leads := current != nil && (*current).Err() == nil
		w.Header().Set("Content-Type", "application/json")
		if !leads {
			w.WriteHeader(http.StatusConflict)
		}
		fmt.Fprintf(w, `{"leader":%t}`, leads)
	}))

	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	for ctx.Err() == nil {
		leaderelection.RunOrDie(ctx, leaderelection.LeaderElectionConfig{
			Lock:            lock,
			LeaseDuration:   *leaseDuration,
			RenewDeadline:   *renewDeadline,
			RetryPeriod:     *retryPeriod,
			ReleaseOnCancel: true,
			Callbacks: leaderelection.LeaderCallbacks{
				OnStartedLeading: func(leading context.Context) { term.Store(&leading) },
				OnStoppedLeading: func() {},
			},
		})
	}
}
