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

	"k8s.io/client-go/tools/leaderelection"

	"leasehold/tests/bench/electors/election"
)

var (
	lease    = flag.String("lease", "", "the Lease's name")
	identity = flag.String("identity", "", "this pod's name")
	listen   = flag.String("listen", "", "HOST:PORT")
)

func main() {
	flag.Parse()
	var term atomic.Pointer[context.Context]
	config := election.Config(election.Server(), *lease, *identity, leaderelection.LeaderCallbacks{
		OnStartedLeading: func(leading context.Context) { term.Store(&leading) },
		OnStoppedLeading: func() {},
	})
	config.ReleaseOnCancel = true
	listener, err := net.Listen("tcp", *listen)
	if err != nil {
		log.Fatal(err)
	}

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
		leaderelection.RunOrDie(ctx, config)
	}
}
