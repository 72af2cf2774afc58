package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"leasehold/clients/go/internal/testbed"
)

const endpointDefinition = `{"metadata": {"name": "endpoints.submariner.io"}, "spec": {
	"group": "submariner.io", "scope": "Namespaced", "names": {"kind": "Endpoint", "plural": "endpoints"},
	"versions": [{"name": "v1", "served": true, "storage": true,
		"schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}}]}}`

// A site is one Submariner cluster, named after its Lease, with one journal for all of its nodes.
type site struct {
	*testbed.Bed
	mu      sync.Mutex
	journal []string
	checked int
}

func newSite(t *testing.T) *site {
	s := &site{Bed: testbed.New(t)}
	s.Try(http.MethodPost, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", endpointDefinition)
	testbed.Eventually(t, "the Endpoint resource", func() bool {
		status, _ := s.Try(http.MethodGet, s.endpoints(), "")
		return status == http.StatusOK
	})
	return s
}

func (s *site) endpoints() string {
	return "/apis/submariner.io/v1/namespaces/" + s.Namespace + "/endpoints"
}

func (s *site) addEndpoint(cluster, host string) (path string) {
	s.Do(http.MethodPost, s.endpoints(), fmt.Sprintf(`{"apiVersion": "submariner.io/v1", "kind": "Endpoint",
		"metadata": {"name": "%[1]s-%[2]s"},
		"spec": {"cluster_id": %[1]q, "hostname": %[2]q, "backend": "libreswan"}}`, cluster, host))
	return s.endpoints() + "/" + cluster + "-" + host
}

func (s *site) makeGateway(host string) (path string) { return s.addEndpoint(s.Lease, host) }

func (s *site) unchecked() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.journal[s.checked:])
}

// want checks the next entries of the journal.
func (s *site) want(entries ...string) {
	s.T.Helper()
	testbed.Eventually(s.T, fmt.Sprint(entries), func() bool { return len(s.unchecked()) >= len(entries) })
	if got := s.unchecked()[:len(entries)]; !slices.Equal(got, entries) {
		s.T.Fatalf("got %q, want %q", got, entries)
	}
	s.checked += len(entries)
}

func (s *site) wantNothingFor(d time.Duration) {
	s.T.Helper()
	time.Sleep(d)
	if got := s.unchecked(); len(got) > 0 {
		s.T.Fatalf("got %q", got)
	}
}

// logger puts the stand-ins' messages into the journal.
func (s *site) logger(host string) *slog.Logger {
	return slog.New(journalHandler{slog.DiscardHandler, s, host})
}

type journalHandler struct {
	slog.Handler
	site *site
	host string
}

func (journalHandler) Enabled(context.Context, slog.Level) bool { return true }

func (h journalHandler) Handle(_ context.Context, record slog.Record) error {
	if strings.HasPrefix(record.Message, "controllers ") || strings.HasPrefix(record.Message, "chains ") {
		h.site.mu.Lock()
		defer h.site.mu.Unlock()
		h.site.journal = append(h.site.journal, h.host+" "+record.Message)
	}
	return nil
}

// A node is a monitor whose every step can be held up by taking a lock.
type node struct {
	sidecar                     *testbed.Sidecar
	hearing, stopping, clearing sync.Mutex
	failStart                   atomic.Bool
	controllers                 loggedControllers
	chains                      loggedChains
}

func pass(gate *sync.Mutex) {
	gate.Lock()
	defer gate.Unlock()
}

func (n *node) Start(term context.Context) error {
	if n.failStart.Load() {
		return errors.New("no IP pool")
	}
	return n.controllers.Start(term)
}

func (n *node) Stop()    { pass(&n.stopping); n.controllers.Stop() }
func (n *node) Install() { n.chains.Install() }
func (n *node) Clear()   { pass(&n.clearing); n.chains.Clear() }

func (s *site) node(host string, settings ...string) *node {
	log := s.logger(host)
	n := &node{sidecar: s.Sidecar(host, settings...), controllers: loggedControllers{log}, chains: loggedChains{log: log}}
	api := &http.Client{Transport: s.Admin}
	endpoints := Endpoints{API: api, Server: s.Server, Namespace: s.Namespace, ClusterID: s.Lease, Hostname: host, Log: log}
	monitor := Monitor{Sidecar: n.sidecar.Client(), Controllers: n, Chains: n, RetryDelay: 2 * time.Second, Log: log}

	ctx := s.T.Context()
	news, heard := endpoints.Follow(ctx), make(chan bool)
	go func() {
		for {
			select {
			case gateway := <-news:
				pass(&n.hearing)
				select {
				case heard <- gateway:
				case <-ctx.Done():
				}
			case <-ctx.Done():
				return
			}
		}
	}()
	exited := make(chan error, 1)
	go func() { exited <- monitor.Run(ctx, heard) }()
	s.T.Cleanup(func() { testbed.Must(s.T, testbed.Receive(s.T, exited, "the monitor to exit")) })
	return n
}

func TestOnlyTheGatewayRunsAndUnrelatedUpdatesChangeNothing(t *testing.T) {
	s := newSite(t)
	s.node("a")
	b := s.node("b")
	s.wantNothingFor(300 * time.Millisecond)
	gateway := s.makeGateway("a")
	s.want("a chains installed", "a controllers started")

	s.Do(http.MethodPatch, gateway, `{"spec": {"public_ip": "192.0.2.1"}}`)
	s.addEndpoint(s.Lease+"-remote", "b")
	s.Do(http.MethodDelete, s.addEndpoint(s.Lease+"-remote", "a"), "")
	s.wantNothingFor(time.Second)
	b.sidecar.WaitForState("stopped")
}

func TestAMoveStopsClearsAndReleasesBeforeTheNewGatewayStarts(t *testing.T) {
	for name, delay := range map[string]func(*node) *sync.Mutex{
		"hears late":    func(n *node) *sync.Mutex { return &n.hearing },
		"stops slowly":  func(n *node) *sync.Mutex { return &n.stopping },
		"clears slowly": func(n *node) *sync.Mutex { return &n.clearing },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			a, b := s.node("a", testbed.Fast...), s.node("b", testbed.Fast...)
			old := s.makeGateway("a")
			s.want("a chains installed", "a controllers started")

			delay(a).Lock()
			s.Do(http.MethodDelete, old, "")
			s.makeGateway("b")
			b.sidecar.WaitForState("candidate")
			time.Sleep(5 * time.Second) // longer than the Lease
			holder := s.Holder()
			delay(a).Unlock()

			if holder != "a" {
				t.Fatalf("%q held the Lease meanwhile", holder)
			}
			s.want("a controllers stopped", "a chains cleared", "b chains installed", "b controllers started")
			a.sidecar.WaitForState("stopped")
		})
	}
}

func TestAFailedRenewalKeepsTheChainsUntilTheGatewayIsLost(t *testing.T) {
	s := newSite(t)
	a := s.node("a", testbed.Fast...)
	gateway := s.makeGateway("a")
	s.want("a chains installed", "a controllers started")

	a.sidecar.Link.Cut.Store(true)
	s.want("a controllers stopped")
	s.wantNothingFor(time.Second)
	a.sidecar.Link.Cut.Store(false)
	s.want("a controllers started")

	a.sidecar.Link.Cut.Store(true)
	s.want("a controllers stopped")
	s.Do(http.MethodDelete, gateway, "")
	s.want("a chains cleared")
	a.sidecar.Link.Cut.Store(false)
	a.sidecar.WaitForState("stopped")
	s.wantNothingFor(500 * time.Millisecond)
}

func TestControllersThatFailToStartGiveTheLeaseUpAndTryAgain(t *testing.T) {
	s := newSite(t)
	a := s.node("a")
	a.failStart.Store(true)
	s.makeGateway("a")
	s.want("a chains installed", "a controllers stopped")
	testbed.Eventually(t, "the release", func() bool { return s.Holder() == "" })

	a.failStart.Store(false)
	testbed.Eventually(t, "a start", func() bool { return slices.Contains(s.unchecked(), "a controllers started") })
}

func (s *site) runProgram(ctx context.Context, settings ...string) <-chan error {
	sidecar := s.Sidecar("a", settings...)
	args := []string{
		"--cluster-id", s.Lease, "--hostname", "a", "--namespace", s.Namespace, "--server", s.Server,
		"--account", s.Dir, "--sidecar", sidecar.Options.URL, "--auth-file", sidecar.Options.AuthFile,
	}
	exited := make(chan error, 1)
	go func() { exited <- run(ctx, args, s.logger("a")) }()
	return exited
}

func TestTheProgramReleasesOnShutdownAndKeepsTheChains(t *testing.T) {
	s := newSite(t)
	s.makeGateway("a")
	ctx, terminate := context.WithCancel(t.Context())
	defer terminate()
	exited := s.runProgram(ctx)
	s.want("a chains installed", "a controllers started")
	terminate()
	testbed.Must(t, testbed.Receive(t, exited, "the program to exit"))
	s.want("a controllers stopped")
	s.wantNothingFor(0)
	testbed.Eventually(t, "the release", func() bool { return s.Holder() == "" })
}

func TestTheProgramRefusesAnAutomaticCampaign(t *testing.T) {
	s := newSite(t)
	s.makeGateway("a")
	err := testbed.Receive(t, s.runProgram(t.Context(), "LEASEHOLD_CAMPAIGN=auto"), "the refusal")
	if err == nil || !strings.Contains(err.Error(), "--campaign manual") {
		t.Fatalf("got %v", err)
	}
	s.wantNothingFor(0)
}
