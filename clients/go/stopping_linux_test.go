package leasehold_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	leasehold "leasehold/clients/go"
	"leasehold/clients/go/internal/testbed"
)

func TestTheSidecarDrainsAsSoonAsTheAppBeginsToStop(t *testing.T) {
	for name, beginToStop := range map[string]func(*app, context.Context){
		"cancelled": func(a *app, _ context.Context) { a.cancel() },
		"resigned":  func(_ *app, term context.Context) { leasehold.Resign(term) },
	} {
		t.Run(name, func(t *testing.T) {
			sidecar, a, b, term := pair(testbed.New(t))
			beginToStop(a, term)
			sidecar.WaitForState("draining")
			testbed.Throughout(t, 500*time.Millisecond, "b waits", b.hasNoNewTerm)
			a.result <- nil
			b.nextTerm()
		})
	}
}

func TestACleanupCanOutlastTheLeaseDurationButNotAPartition(t *testing.T) {
	bed := testbed.New(t)
	sidecar, _, b, term := pair(bed, testbed.Fast...)
	bed.HandOver("b")
	wantEnd(t, term, leasehold.Handover)
	testbed.Throughout(t, 5*time.Second, "a may clean up, and b waits", func() bool {
		return send(cleanup(t, term), answering, http.MethodPut) == nil && b.hasNoNewTerm()
	})

	sidecar.Link.Cut.Store(true)
	last := cleanup(t, term)
	b.nextTerm()
	if deadline, _ := last.Deadline(); time.Until(deadline) > 0 {
		t.Fatalf("b leads, and a was promised %v more", time.Until(deadline))
	}
	wantNoCleanup(t, last)
	wantNoCleanup(t, cleanup(t, term))
}

func TestAWriteWithNoReplyCannotKeepTheLease(t *testing.T) {
	for _, kind := range []string{"background", "clean-up"} {
		t.Run(kind, func(t *testing.T) {
			_, a, b, term := pair(testbed.New(t), testbed.Fast...)
			ctx := leasehold.WithGate(context.Background(), a.client)
			if kind == "clean-up" {
				ctx = context.WithoutCancel(cleanup(t, term))
			}
			wantRefusal(t, send(ctx, testbed.RoundTripper(func(request *http.Request) (*http.Response, error) {
				a.cancel()
				return unanswered(request)
			}), http.MethodPut))
			a.result <- nil
			testbed.Must(t, a.wait())
			b.nextTerm()
		})
	}
}

func TestAnAppThatWillNotStopExits(t *testing.T) {
	bed := testbed.New(t)
	child := startChildApp(t, bed.Sidecar("a"), "hang", "LEASEHOLD_STOP_TIMEOUT=300ms")
	b := waitingApp(bed)
	testbed.Throughout(t, 600*time.Millisecond, "a leads", b.hasNoNewTerm)
	bed.HandOver("b")
	b.nextTerm()
	if child.Wait(); child.ProcessState.ExitCode() != 1 {
		t.Fatalf("the app ended with %v", child.ProcessState)
	}
}

// With these timings a pause before campaigning again would outlast the test's patience.
func TestAnAppThatWithdrewRegainsTheLeaseWithoutAPause(t *testing.T) {
	sidecar := testbed.New(t).Sidecar("a",
		"LEASEHOLD_LEASE_DURATION=10m", "LEASEHOLD_RENEW_DEADLINE=8m", "LEASEHOLD_RETRY_PERIOD=2m")
	for range 3 {
		a := startApp(t, sidecar.Client())
		a.nextTerm()
		a.cancel()
		a.result <- nil
		testbed.Must(t, a.wait())
	}
}
