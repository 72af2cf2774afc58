package leasehold_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	leasehold "leasehold/clients/go"
	"leasehold/clients/go/internal/testbed"
)

var unanswered = testbed.RoundTripper(func(request *http.Request) (*http.Response, error) {
	<-request.Context().Done()
	return nil, request.Context().Err()
})

func cleanup(t *testing.T, term context.Context) context.Context {
	ctx, cancel := leasehold.Cleanup(term)
	t.Cleanup(cancel)
	return ctx
}

func wantNoCleanup(t *testing.T, ctx context.Context) {
	t.Helper()
	wantRefusal(t, send(ctx, answering, http.MethodPut))
	testbed.Receive(t, ctx.Done(), "the clean-up's context to end")
}

func TestAChangeHoldsTheStopAndNoneFollowsIt(t *testing.T) {
	fake, a, term := fakeTerm(t)
	begun, finish, result := make(chan struct{}), make(chan error), make(chan error)
	go func() { result <- leasehold.Do(term, func() error { close(begun); return <-finish }) }()
	testbed.Receive(t, begun, "the change")

	confirmed := revoke(fake, a, term)
	wantRefusal(t, leasehold.Do(term, func() error { t.Error("it ran after its term"); return nil }))
	if leasehold.AwaitChanges(term, 10*time.Millisecond) {
		t.Fatal("AwaitChanges overlooked it")
	}
	failure := errors.New("no such chain")
	finish <- failure
	if err := <-result; err != failure {
		t.Fatalf("got %v", err)
	}
	testbed.Receive(t, confirmed, "the confirmation")
}

func TestACleanupWritesUntilTheFunctionReturns(t *testing.T) {
	fake, a, term := fakeTerm(t)
	bound := leasehold.TermTransport(term, answering)
	go fake.Revoke(leasehold.Handover)
	wantEnd(t, term, leasehold.Handover)

	ctx := cleanup(t, term)
	testbed.Must(t, send(ctx, answering, http.MethodPut))
	testbed.Must(t, roundTrip(bound, request(ctx, http.MethodPut)))
	testbed.Must(t, roundTrip(leasehold.TermTransport(ctx, answering), request(context.TODO(), http.MethodPut)))
	wantRefusal(t, roundTrip(bound, request(context.TODO(), http.MethodPut)))

	a.result <- nil
	testbed.Receive(t, ctx.Done(), "the clean-up to end")
	wantRefusal(t, send(context.WithoutCancel(ctx), answering, http.MethodPut))
}

func TestThereIsNoCleanupUnlessTheSidecarHoldsTheLease(t *testing.T) {
	for name, event := range map[string]string{
		"lost":                 `{"state":"candidate","reason":"lease_lost"}`,
		"a drain with no time": draining,
		"a later term":         leading(8),
		"a broken stream":      `{`,
	} {
		t.Run(name, func(t *testing.T) {
			line, term := newScript(t).lead(7)
			earlier := cleanup(t, term)
			line.lines <- event
			testbed.Receive(t, term.Done(), "the term to end")
			wantNoCleanup(t, earlier)
			wantNoCleanup(t, cleanup(t, term))
		})
	}
	wantNoCleanup(t, cleanup(t, context.Background()))
}

func TestACleanupEndsByTheStopTimeout(t *testing.T) {
	t.Setenv("LEASEHOLD_STOP_TIMEOUT", "5m")
	_, _, term := fakeTerm(t)
	leasehold.Resign(term)
	if deadline, ok := cleanup(t, term).Deadline(); !ok || time.Until(deadline) > 5*time.Minute {
		t.Fatalf("the deadline is %v", deadline)
	}
}

func TestABadStopTimeoutIsNamed(t *testing.T) {
	for text, good := range map[string]bool{"30": false, "-1s": false, "0": false, "never": true, "1m": true} {
		t.Setenv("LEASEHOLD_STOP_TIMEOUT", text)
		_, err := leasehold.New(leasehold.Options{})
		if good != (err == nil) || !good && !strings.Contains(err.Error(), "LEASEHOLD_STOP_TIMEOUT") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

// The script answers POST /drain with 404.
func TestASidecarThatCannotShowADrainStillGetsItsConfirmation(t *testing.T) {
	s := newScript(t)
	_, term := s.lead(7)
	leasehold.Resign(term)
	if query := testbed.Receive(t, s.drains, "POST /drain"); query != "token=7" {
		t.Fatalf("POST /drain?%s", query)
	}
	s.app.result <- nil
	s.wantStop("token=7&rejoin=true")
}

// Such a sidecar goes on granting while the app stops.
func TestRenewalsAfterATermDoNotKeepItsWriteAlive(t *testing.T) {
	s := newScript(t)
	line := testbed.Receive(t, s.streams, "an attachment")
	line.lines <- `{"leader":true,"state":"leader","token":7,"validForMs":3000}`
	term, result := s.app.nextTerm(), make(chan error)
	go func() {
		result <- send(context.WithoutCancel(term), testbed.RoundTripper(func(request *http.Request) (*http.Response, error) {
			leasehold.Resign(term)
			line.lines <- leading(7)
			return unanswered(request)
		}), http.MethodPut)
	}()
	wantRefusal(t, testbed.Receive(t, result, "the write to be cut off"))
}
