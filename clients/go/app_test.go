package leasehold_test

import (
	"context"
	"errors"
	"testing"

	leasehold "leasehold/clients/go"
	"leasehold/clients/go/internal/testbed"
)

// An app is a Run whose function returns only when the test says so.
type app struct {
	t      testing.TB
	client *leasehold.Client
	terms  chan context.Context
	result chan error // what the function returns
	cancel context.CancelFunc
	exited chan error // what Run returned
}

func startApp(t testing.TB, client *leasehold.Client) *app {
	ctx, cancel := context.WithCancel(context.Background())
	a := &app{t, client, make(chan context.Context, 100), make(chan error), cancel, make(chan error, 1)}
	go func() {
		defer close(a.exited)
		a.exited <- client.Run(ctx, func(term context.Context) error {
			a.terms <- term
			return <-a.result
		})
	}()
	t.Cleanup(func() {
		cancel()
		close(a.result)
		a.wait()
	})
	return a
}

func (a *app) nextTerm() context.Context {
	a.t.Helper()
	return testbed.Receive(a.t, a.terms, "a term")
}

func (a *app) wait() error {
	a.t.Helper()
	return testbed.Receive(a.t, a.exited, "Run to return")
}

func (a *app) hasNoNewTerm() bool { return len(a.terms) == 0 }

func tokenOf(term context.Context) int64 {
	token, _ := leasehold.Token(term)
	return token
}

func wantEnd(t *testing.T, term context.Context, reason leasehold.Reason) {
	t.Helper()
	testbed.Receive(t, term.Done(), "the term to end")
	if cause := context.Cause(term); cause != reason {
		t.Fatalf("the cause is %v, want %v", cause, reason)
	}
	wantRefusal(t, leasehold.RequireLeader(term))
}

func wantLater(t *testing.T, term, earlier context.Context) {
	t.Helper()
	if tokenOf(term) <= tokenOf(earlier) {
		t.Fatalf("token %d follows %d", tokenOf(term), tokenOf(earlier))
	}
}

func wantRefusal(t *testing.T, err error) {
	t.Helper()
	if !errors.Is(err, leasehold.ErrNotLeader) {
		t.Fatalf("got %v, want ErrNotLeader", err)
	}
}
