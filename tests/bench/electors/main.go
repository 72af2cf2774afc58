// Command electors runs many of client-go's elections in one process, by default with two candidates in each.
// It prints "LEASE CANDIDATE start|stop UNIX_TIME" as each term begins and ends.
package main

import (
	"context"
	"flag"
	"fmt"
	"net"
	"strings"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/util/connrotation"

	"leasehold/tests/bench/electors/election"
)

var candidates = flag.String("candidates", "a,b", "their names, in each election")

func main() {
	flag.Parse()
	config := election.Server()
	// One candidate after another, so that renewals are spread over the retry period.
	for _, candidate := range strings.Split(*candidates, ",") {
		for _, lease := range flag.Args() {
			go func() {
				for restarts := 0; ; restarts++ {
					runPod(*config, lease, fmt.Sprint(candidate, restarts))
				}
			}()
			time.Sleep(*election.RetryPeriod / time.Duration(flag.NArg()))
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

	report := func(event string) {
		fmt.Printf("%s %s %s %.6f\n", lease, identity, event, float64(time.Now().UnixMicro())/1e6)
	}
	leaderelection.RunOrDie(context.Background(), election.Config(&config, lease, identity, leaderelection.LeaderCallbacks{
		OnStartedLeading: func(context.Context) { report("start") },
		OnStoppedLeading: func() { report("stop") },
	}))
}
