package leasehold

import (
	"context"
	"errors"
	"sync"
)

// A Reason says why a term ended. It is the [context.Cause] of the term's context, unless Run's own
// context ended first, and it matches [ErrNotLeader].
type Reason string

// The sidecar's reasons, and three that only the client can know.
const (
	StopRequested Reason = "stop_requested" // POST /stop
	Shutdown      Reason = "shutdown"       // the sidecar was signalled
	Handover      Reason = "handover"       // the Lease was annotated
	AppDown       Reason = "app_down"       // this process missed a heartbeat
	Unready       Reason = "unready"        // the Pod was not Ready for --unready-timeout
	Paused        Reason = "paused"         // somebody paused the election
	RenewFailed   Reason = "renew_failed"   // the grant ran out: no API server, or a frozen sidecar
	LeaseLost     Reason = "lease_lost"     // the Lease was deleted or taken
	SidecarLost   Reason = "sidecar_lost"   // the connection to the sidecar broke
	Resigned      Reason = "resigned"       // the app called Resign
	Returned      Reason = "returned"       // the term's function returned
)

func (r Reason) Error() string { return "leasehold: the term ended: " + string(r) }

// Is makes every Reason match ErrNotLeader.
func (r Reason) Is(target error) bool { return target == ErrNotLeader }

// Token returns the fencing token of the term that ctx belongs to. It is above that of every
// earlier term of the Lease, but always 0 with --ha-mode disabled.
func Token(ctx context.Context) (token int64, ok bool) {
	if t := termOf(ctx); t != nil {
		return t.token, true
	}
	return 0, false
}

type termKey struct{}

func termOf(ctx context.Context) *term {
	if ctx == nil {
		return nil
	}
	t, _ := ctx.Value(termKey{}).(*term)
	return t
}

// A term is both the context that Run's function gets and the gate of that context, so a goroutine
// left over from one term is never let through by the next.
type term struct {
	context.Context
	end    context.CancelCauseFunc
	client *Client
	token  int64
	grant  *grant // for the term's own writes; not extended once the term has ended
	hold   *grant // for clean-up writes; extended for as long as the Lease is kept for us

	stopDeadline func() bootTime // fixed by the first call after the term has ended
	returned     context.Context // ends when Run's function has returned
	noteReturn   context.CancelFunc
	settled      chan struct{} // closed when nothing of the term runs
	changes      changes
}

func (c *Client) newTerm(parent context.Context, token int64, grantEnd bootTime) *term {
	background := context.Background()
	t := &term{
		client:       c,
		token:        token,
		grant:        newGrant(background, grantEnd),
		hold:         newGrant(background, grantEnd),
		stopDeadline: sync.OnceValue(func() bootTime { return bootNow().add(c.options.StopTimeout) }),
		settled:      make(chan struct{}),
	}
	t.Context, t.end = context.WithCancelCause(parent)
	t.returned, t.noteReturn = context.WithCancel(background)
	context.AfterFunc(t.grant.over, func() { t.end(RenewFailed) })
	context.AfterFunc(t.Context, t.exitIfOverdue)
	return t
}

// renew leaves the grant of an ended term to run out, which cuts off a write that gets no reply.
func (t *term) renew(end bootTime) {
	t.hold.extend(end)
	if t.Err() == nil {
		t.grant.extend(end)
	}
}

// lose ends the term with no time for a clean-up.
func (t *term) lose(reason Reason) {
	t.hold.giveUp()
	t.end(reason)
}

func (t *term) Value(key any) any {
	switch key.(type) {
	case gateKey, termKey:
		return t
	}
	return t.Context.Value(key)
}

func (t *term) RequireLeader(context.Context) error {
	if t.grant.liveUnlessSuspended() && t.Err() == nil {
		return nil
	}
	return t.refuse()
}

// refuse also ends the term, for a process that thaws and asks before its timer has fired.
func (t *term) refuse() error {
	t.end(RenewFailed)
	return asNotLeader(context.Cause(t))
}

func (t *term) admit() (permit, error) {
	return t.admitIf(func() error {
		if !t.grant.live() || t.Err() != nil {
			return t.refuse()
		}
		return nil
	}, t.grant, t.Context)
}

func (t *term) admitIf(check func() error, g *grant, revoked context.Context) (permit, error) {
	if err := t.changes.beginIf(check); err != nil {
		return permit{}, err
	}
	return permit{g, revoked, t.changes.finish}, nil
}

// run returns once lead has returned and every write has been answered or cut off.
func (t *term) run(lead func(context.Context) error, finished chan<- error) {
	err := errors.New("leasehold: the term's function called runtime.Goexit")
	defer func() {
		// Other goroutines may still be at work, so only the death of the process may confirm.
		if p := recover(); p != nil {
			panic(p)
		}
		t.end(Returned)
		t.noteReturn()
		<-t.changes.over()
		t.grant.giveUp()
		t.hold.giveUp()
		close(t.settled)
		finished <- err
	}()
	err = lead(t)
	if t.Err() != nil && (errors.Is(err, t.Err()) || errors.Is(err, context.Cause(t)) || errors.Is(err, ErrNotLeader)) {
		err = nil // it only repeats that the term ended
	}
}
