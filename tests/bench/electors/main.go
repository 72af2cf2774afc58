// Command electors runs many of client-go's elections in one process, by default with two candidates in each.
// It prints "LEASE CANDIDATE start|stop UNIX_TIME" as each term begins and ends.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net"
	"strings"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/client-go/util/connrotation"
)

var (
	kubeconfig    = flag.String("kubeconfig", "", "the API server and the credentials")
	namespace     = flag.String("namespace", "", "where the Leases are")
	candidates    = flag.String("candidates", "a,b", "their names, in each election")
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
	// One candidate after another, so that renewals are spread over the retry period.
	for _, candidate := range strings.Split(*candidates, ",") {
		for _, lease := range flag.Args() {
			go func() {
				for restarts := 0; ; restarts++ {
					runPod(*config, lease, fmt.Sprint(candidate, restarts))
				}
			}()
			time.Sleep(*retryPeriod / time.Duration(flag.NArg()))
		}
	}
	select {}
}

// runPod returns when a term is lost, which is where a real program exits.
func runPod(config rest.Config, lease, identity string) {
	// With a dialer of its own, it shares no connection through client-go's cache of transports.
	dialer := connrotation.NewDialer((&net.Dialer{Timeout: 30 * time.Second, KeepAlive: 30 * time.Second}).DialContext)
	defer dialer.CloseAll()
	config.Dial = dialer.DialContext

	// As in kube-scheduler: a request times out after half of the renew deadline.
	lock, err := resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, *namespace, lease,
		resourcelock.ResourceLockConfig{Identity: identity}, &config, *renewDeadline)
	if err != nil {
		log.Fatal(err)
	}
	report := func(event string) {
		fmt.Printf("%s %s %s %.6f\n", lease, identity, event, float64(time.Now().UnixMicro())/1e6)
	}
	leaderelection.RunOrDie(context.Background(), leaderelection.LeaderElectionConfig{
		Lock:          lock,
		LeaseDuration: *leaseDuration,
		RenewDeadline: *renewDeadline,
		RetryPeriod:   *retryPeriod,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(context.Context) { report("start") },
			OnStoppedLeading: func() { report("stop") },
		},
	})
}
