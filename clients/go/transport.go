package leasehold

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
)

// Transport lets reads through rt, and writes only while the gate of the request's context permits.
// It fits client-go: config.Wrap(leasehold.Transport). For code that doesn't pass its term's context
// on, use [TermTransport].
//
// A write is cut off when its grant runs out. Until then Run doesn't confirm a stop while the write
// is unanswered, even if its caller has given up on it, because it may still take effect.
func Transport(rt http.RoundTripper) http.RoundTripper {
	return gatedTransport{cmp.Or(rt, http.DefaultTransport), gateOf}
}

// TermTransport is [Transport] for one term. Whatever the context of a request, it refuses writes
// once that term has ended, and in every later term. The one exception is a context from [Cleanup]
// for the same term.
func TermTransport(term context.Context, rt http.RoundTripper) http.RoundTripper {
	bound := ownGate(term)
	if bound == nil {
		bound = unboundGate
	}
	return gatedTransport{cmp.Or(rt, http.DefaultTransport), func(ctx context.Context) Gate {
		own := ownGate(ctx)
		if cleanup, ok := own.(*cleanupGate); ok && cleanup.term == termOf(term) {
			return cleanup
		}
		if own != nil { // it may be an earlier term, whose worker has picked up the present client
			if err := own.RequireLeader(ctx); err != nil {
				return fixedGate{err}
			}
		}
		return bound
	}}
}

var unboundGate = fixedGate{fmt.Errorf("%w: this client was bound to a context that is not a term's", ErrNotLeader)}

type gatedTransport struct {
	next    http.RoundTripper
	gateFor func(context.Context) Gate
}

// WrappedRoundTripper lets client-go reach the transport underneath.
func (t gatedTransport) WrappedRoundTripper() http.RoundTripper { return t.next }

func (t gatedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if changesNothing(request) {
		return t.next.RoundTrip(request)
	}
	ctx := request.Context()
	p, err := admit(ctx, t.gateFor(ctx))
	if err == nil && p.grant != nil && ctx.Err() != nil {
		p.done()
		err = ctx.Err()
	}
	if err != nil {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, err
	}
	if p.grant == nil {
		return t.next.RoundTrip(request)
	}
	return takeOff(ctx, p).roundTrip(t.next, request)
}
