// Command globalnet is Submariner's globalnet in small: on the gateway node, it gives each
// GlobalEgressIP an address and a packet-filter rule. The packet filter only logs. See
// docs/globalnet.md.
package main

import (
	"context"
	"errors"
	"flag"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"k8s.io/client-go/tools/clientcmd"
)

func main() {
	slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, nil)))
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	if err := run(ctx); err != nil {
		slog.Error("exiting", "error", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	var m monitor
	hostname, _ := os.Hostname()
	kubeconfig := flag.String("kubeconfig", "", "needed only outside a pod")
	flag.StringVar(&m.clusterID, "cluster-id", "", "this cluster's Submariner ID (required)")
	flag.StringVar(&m.node, "node", hostname, "this node's host name")
	flag.StringVar(&m.namespace, "namespace", "submariner-operator", "where the Endpoints and the Lease are")
	flag.StringVar(&m.lease, "lease", "submariner-globalnet-lock", "the Lease's name")
	flag.StringVar(&m.egressNamespace, "egress-namespace", "", "where the GlobalEgressIPs are (default: anywhere)")
	flag.StringVar(&m.globalCIDR, "global-cidr", "242.0.0.0/16", "the addresses to give out")
	flag.Parse()
	if m.clusterID == "" {
		return errors.New("--cluster-id is required")
	}
	var err error
	if m.config, err = clientcmd.BuildConfigFromFlags("", *kubeconfig); err != nil {
		return err
	}
	m.config.QPS, m.config.Burst = 40, 1
	return m.run(ctx)
}
