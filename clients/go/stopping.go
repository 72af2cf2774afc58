package leasehold

import (
	"context"
	"fmt"
	"os"
	"time"
)

var errNotHeld = fmt.Errorf("%w: the Lease is not held for a clean-up", ErrNotLeader)

// Resign ends the term that ctx belongs to, if any. Call it before stopping of your own accord, as
// after a failed start: the sidecar then shows "draining", writes are refused, and
// [Options.StopTimeout] starts to run. The Lease is kept until the term's function returns.
func Resign(ctx context.Context) {
	if t := termOf(ctx); t != nil {
		t.end(Resigned)
	}
}

// AwaitChanges waits, for at most limit, until no change of ctx's term is under way, and reports
// whether that is so. Call it before exiting the process from an ended term: an exit releases the
// Lease at once, and a write that was already sent could land in the next leader's term.
func AwaitChanges(ctx context.Context, limit time.Duration) bool {
	t := termOf(ctx)
	if t == nil {
		return true
	}
	select {
	case <-t.changes.over():
		return true
	case <-time.After(limit):
		return false
	}
}

// Cleanup returns a context that permits writes after its term has ended, while the Lease is still
// held for a graceful stop. Its deadline says how long that is certain to last; the sidecar goes on
// renewing, so a later call gets a later one. It ends early if the Lease is lost or the term's
// function returns, and has ended already if the Lease is not held.
func Cleanup(term context.Context) (context.Context, context.CancelFunc) {
	t := termOf(term)
	if t == nil || !t.hold.live() {
		refused, cancel := context.WithCancelCause(WithGate(context.Background(), fixedGate{errNotHeld}))
		cancel(errNotHeld)
		return refused, func() {}
	}
	// The end is fixed, so that a write which gets no reply can't keep the Lease for ever.
	end := t.hold.endTime()
	if t.Err() != nil && t.client.options.StopTimeout > 0 {
		end = min(end, t.stopDeadline())
	}
	gate := &cleanupGate{term: t, grant: newGrant(t.hold.over, end)}
	ctx, cancel := context.WithTimeout(WithGate(context.WithoutCancel(term), gate), end.left())
	gate.ctx = ctx
	context.AfterFunc(t.hold.over, cancel)
	context.AfterFunc(t.returned, cancel)
	return ctx, cancel
}

type cleanupGate struct {
	term  *term
	grant *grant
	ctx   context.Context
}

func (g *cleanupGate) RequireLeader(context.Context) error {
	if !g.grant.live() || g.ctx.Err() != nil || g.term.returned.Err() != nil {
		return errNotHeld
	}
	return nil
}

func (g *cleanupGate) admit(ctx context.Context) (permit, error) {
	return g.term.admitIf(func() error { return g.RequireLeader(ctx) }, g.grant, g.ctx)
}

// exitIfOverdue runs from the end of the term. Nothing short of the process's death proves that
// work which won't stop has stopped, and that closes the lifeline.
func (t *term) exitIfOverdue() {
	options := t.client.options
	if options.StopTimeout <= 0 {
		return
	}
	overdue := time.NewTimer(t.stopDeadline().left())
	defer overdue.Stop()
	select {
	case <-t.settled:
	case <-overdue.C:
		options.Logger.Error("leasehold: the term's work has not stopped in time; exiting to free the Lease",
			"stopTimeout", options.StopTimeout, "token", t.token, "cause", context.Cause(t))
		os.Exit(1)
	}
}
