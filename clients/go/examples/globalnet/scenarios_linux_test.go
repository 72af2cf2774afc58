package main

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"leasehold/clients/go/internal/testbed"
)

// busyGateway returns when a has served some objects, and has most of them still in its queue.
func busyGateway(s *site, settings []string) (a, b *node, remove func()) {
	a, b = s.node("a", settings), s.node("b", settings)
	remove = s.makeGateway(a)
	s.awaitLog(a, "rule added", 5)
	return a, b, remove
}

func TestAMove(t *testing.T) {
	s := newSite(t)
	a, b, remove := busyGateway(s, nil)
	s.addEndpoint(s.Lease+"-remote", "a")
	s.makeGateway(b)
	remove()
	s.awaitLog(a, "not synced", 1) // its worker did go on
	s.wantAllServedBy(b)
	a.sidecar.WaitForState("stopped")
	if cleared := a.Logged("rules cleared"); len(cleared) != 1 || cleared[0].Time.After(b.Logged("rule added")[0].Time) {
		t.Fatalf("a did not clear its rules before b began: %+v", cleared)
	}
}

func TestAPartition(t *testing.T) {
	s := newSite(t)
	a, b, remove := busyGateway(s, testbed.Fast)
	a.sidecar.Link.Cut.Store(true)
	remove()
	s.makeGateway(b)
	s.awaitLog(b, "rule added", 1)
	if len(a.Logged("rules cleared")) > 0 {
		t.Fatal("a cleared its rules, though for all it knows it is still the gateway")
	}
	a.sidecar.Link.Heal()
	s.awaitLog(a, "rules cleared", 1)
	s.wantAllServedBy(b)
	a.sidecar.WaitForState("stopped")
}

func TestAKill(t *testing.T) {
	s := newSite(t)
	a, b, _ := busyGateway(s, nil)
	s.makeGateway(b)
	// Let a write that is already with the server land: no election can stop that one.
	testbed.Must(t, a.Process.Signal(syscall.SIGSTOP))
	testbed.Throughout(t, 500*time.Millisecond, "b waits", func() bool { return s.Holder() == "a" })
	testbed.Must(t, a.Process.Kill())
	s.wantAllServedBy(b)
}

func TestAFailedStart(t *testing.T) {
	s := newSite(t)
	a := s.node("a", []string{"LEASEHOLD_STOP_TIMEOUT=500ms"}, "--global-cidr", "nonsense")
	b := s.node("b", nil)
	s.makeGateway(a)
	if status := testbed.Receive(t, a.Exited, "a to exit"); status != 1 {
		t.Fatalf("a exited with %d", status)
	}
	if !strings.Contains(a.sidecar.Log(), "state=draining reason=stop_requested") {
		t.Fatal("the sidecar did not show the stop while it hung")
	}
	s.makeGateway(b)
	s.wantAllServedBy(b)
}

func TestABusyFlap(t *testing.T) {
	s := newSite(t)
	a, _, remove := busyGateway(s, nil)
	remove()
	s.makeGateway(a)
	s.awaitLog(a, "rules cleared", 1)
	s.wantAllServedBy(a)

	rules, refused := a.Logged("rule added"), a.Logged("not synced")
	var secondTerm time.Time
	for i := len(rules) - 1; rules[i].Token != rules[0].Token; i-- {
		secondTerm = rules[i].Time
	}
	if len(refused) == 0 || refused[len(refused)-1].Time.Before(secondTerm) {
		t.Fatal("the first term's worker was done before the second began, so this showed nothing")
	}
}

func TestATerminatedGatewayReleasesAndKeepsItsRules(t *testing.T) {
	s := newSite(t)
	a, _, _ := busyGateway(s, nil)
	testbed.Must(t, a.Process.Signal(syscall.SIGTERM))
	if status := testbed.Receive(t, a.Exited, "a to exit"); status != 0 || len(a.Logged("rules cleared")) > 0 {
		t.Fatalf("a exited with %d, or cleared its rules", status)
	}
	testbed.Eventually(t, "the release", func() bool { return s.Holder() == "" })
}
