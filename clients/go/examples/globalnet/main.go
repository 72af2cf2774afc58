// Command globalnet is Submariner globalnet's gateway monitor in small, on the leasehold client.
// Its controllers and chains are stand-ins that log. See docs/globalnet.md.
package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	leasehold "leasehold/clients/go"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	if err := run(ctx, os.Args[1:], slog.Default()); err != nil {
		fmt.Fprintln(os.Stderr, "globalnet:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, log *slog.Logger) error {
	hostname, _ := os.Hostname()
	inCluster := ""
	if host := os.Getenv("KUBERNETES_SERVICE_HOST"); host != "" {
		inCluster = "https://" + net.JoinHostPort(host, os.Getenv("KUBERNETES_SERVICE_PORT"))
	}
	endpoints, options := Endpoints{Log: log}, leasehold.Options{Logger: log}
	flags := flag.NewFlagSet("globalnet", flag.ExitOnError)
	flags.StringVar(&endpoints.ClusterID, "cluster-id", "", "this cluster's Submariner ID (required)")
	flags.StringVar(&endpoints.Hostname, "hostname", hostname, "this node's host name")
	flags.StringVar(&endpoints.Namespace, "namespace", "submariner-operator", "where the Endpoints are")
	flags.StringVar(&endpoints.Server, "server", inCluster, "the API server's URL")
	account := flags.String("account", "/var/run/secrets/kubernetes.io/serviceaccount", "the directory with token and ca.crt")
	flags.StringVar(&options.URL, "sidecar", "", "the sidecar's URL (default $LEASEHOLD_URL)")
	flags.StringVar(&options.AuthFile, "auth-file", "", "the sidecar's secret (default $LEASEHOLD_AUTH_FILE)")
	flags.Parse(args)
	if endpoints.ClusterID == "" || endpoints.Server == "" {
		return errors.New("--cluster-id is required, and so is --server outside a pod")
	}

	sidecar, err := leasehold.New(options)
	if err != nil {
		return err
	}
	if endpoints.API, err = apiClient(*account); err != nil {
		return err
	}
	monitor := Monitor{
		Sidecar:     sidecar,
		Controllers: loggedControllers{log},
		Chains:      &loggedChains{log: log},
		RetryDelay:  5 * time.Second,
		Log:         log,
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return monitor.Run(ctx, endpoints.Follow(ctx))
}

func apiClient(account string) (*http.Client, error) {
	caFile := filepath.Join(account, "ca.crt")
	ca, err := os.ReadFile(caFile)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(ca) {
		return nil, fmt.Errorf("%s holds no certificate", caFile)
	}
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
	// Gated as the real controllers' client would be, although the stand-ins write nothing.
	return &http.Client{Transport: leasehold.Transport(bearer{filepath.Join(account, "token"), transport})}, nil
}

// bearer reads the token for each request, because the kubelet rotates it.
type bearer struct {
	tokenFile string
	next      http.RoundTripper
}

func (b bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	token, err := os.ReadFile(b.tokenFile)
	if err != nil {
		return nil, err
	}
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(token)))
	return b.next.RoundTrip(request)
}
