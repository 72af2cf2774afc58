package leasehold

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"sync/atomic"
)

// ErrNotLeader is matched, with [errors.Is], by every refusal of a gate.
var ErrNotLeader = errors.New("leasehold: not the leader")

// A Gate says whether this process may change anything now. Any error is a no.
type Gate interface {
	RequireLeader(ctx context.Context) error
}

// AlwaysLeader returns the gate that permits everything, for running without high availability.
func AlwaysLeader() Gate { return fixedGate{} }

type fixedGate struct{ refusal error }

func (g fixedGate) RequireLeader(context.Context) error { return g.refusal }

var (
	unsetGate = fixedGate{fmt.Errorf("%w: no gate is set; use a term's context, or call SetDefault", ErrNotLeader)}
	nilGate   = fixedGate{fmt.Errorf("%w: the gate or the context is nil", ErrNotLeader)}

	defaultGate atomic.Pointer[Gate]
)

type gateKey struct{}

// SetDefault sets the gate for contexts that have none. Without one, and with nil, they are refused.
// A Client as the default permits them in any of its terms, since nothing tells it which term they
// come from. [TermTransport] does tell.
func SetDefault(gate Gate) {
	gate = refusingIfNil(gate)
	defaultGate.Store(&gate)
}

// WithGate overrides the gate for ctx and the contexts made from it. A nil gate refuses.
func WithGate(ctx context.Context, gate Gate) context.Context {
	return context.WithValue(ctx, gateKey{}, refusingIfNil(gate))
}

// WithDefaultGate is [WithGate] for a context that has no gate, and leaves any other as it is.
func WithDefaultGate(ctx context.Context, gate Gate) context.Context {
	if ownGate(ctx) != nil {
		return ctx
	}
	return WithGate(ctx, gate)
}

// RequireLeader asks the gate of ctx, else the default gate. A term's context is its own gate,
// which answers without a request or an allocation.
func RequireLeader(ctx context.Context) error {
	return asNotLeader(gateOf(ctx).RequireLeader(ctx))
}

// ownGate returns nil if ctx has none.
func ownGate(ctx context.Context) Gate {
	if ctx == nil {
		return nilGate
	}
	switch gate := ctx.Value(gateKey{}).(type) {
	case *term: // spares the usual case a search for the interface's methods
		return gate
	case Gate:
		return gate
	}
	return nil
}

func gateOf(ctx context.Context) Gate {
	if gate := ownGate(ctx); gate != nil {
		return gate
	}
	if gate := defaultGate.Load(); gate != nil {
		return *gate
	}
	return unsetGate
}

func refusingIfNil(gate Gate) Gate {
	switch value := reflect.ValueOf(gate); value.Kind() {
	case reflect.Invalid:
		return nilGate
	case reflect.Pointer, reflect.Func, reflect.Map, reflect.Slice, reflect.Chan:
		if value.IsNil() {
			return nilGate
		}
	}
	return gate
}

func asNotLeader(err error) error {
	if err == nil || errors.Is(err, ErrNotLeader) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrNotLeader, err)
}

// RequireLeader answers for this client's term that ctx belongs to, else for its present term. A
// client on which Run has never been called asks the sidecar each time.
func (c *Client) RequireLeader(ctx context.Context) error {
	if gate := c.localGate(ctx); gate != nil {
		return gate.RequireLeader(ctx)
	}
	_, err := c.fence(ctx)
	return err
}

// localGate returns nil if only the sidecar can answer.
func (c *Client) localGate(ctx context.Context) Gate {
	if c == nil || ctx == nil {
		return nilGate
	}
	if t := termOf(ctx); t != nil && t.client == c {
		return t
	}
	if t := c.term.Load(); t != nil {
		return t
	}
	if c.campaigned.Load() {
		return fixedGate{ErrNotLeader}
	}
	return nil
}

func (c *Client) fence(ctx context.Context) (bootTime, error) {
	sent := bootNow()
	a, err := c.call(ctx, http.MethodGet, "/fence")
	if err != nil {
		return 0, asNotLeader(err)
	}
	end := a.grantEnd(sent)
	if end.left() <= 0 {
		return 0, errGrantOver
	}
	return end, nil
}

func (c *Client) admit(ctx context.Context) (permit, error) {
	if gate := c.localGate(ctx); gate != nil {
		return admit(ctx, gate)
	}
	if !c.fenced.TryRLock() { // Run is starting
		return permit{}, ErrNotLeader
	}
	end, err := c.fence(ctx)
	if err == nil && c.campaigned.Load() {
		err = ErrNotLeader
	}
	if err != nil {
		c.fenced.RUnlock()
		return permit{}, err
	}
	g := newGrant(context.Background(), end)
	return permit{g, g.over, func() { g.giveUp(); c.fenced.RUnlock() }}, nil
}
