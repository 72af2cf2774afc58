package leasehold

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
)

// Transport lets reads through rt, and writes only while the gate of the request's context permits.
// It fits client-go: config.Wrap(leasehold.Transport).
//
// A write is cut off when its grant runs out. Until then Run doesn't confirm a stop while the write
// is unanswered, even if its caller has given up on it, because it may still take effect.
func Transport(rt http.RoundTripper) http.RoundTripper {
	return gatedTransport{cmp.Or(rt, http.DefaultTransport)}
}

type gatedTransport struct{ next http.RoundTripper }

// WrappedRoundTripper lets client-go reach the transport underneath.
func (t gatedTransport) WrappedRoundTripper() http.RoundTripper { return t.next }

func (t gatedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if isRead(request) {
		return t.next.RoundTrip(request)
	}
	ctx := request.Context()
	grant, done, err := admitWrite(ctx, gateOf(ctx))
	if err == nil && grant != nil && ctx.Err() != nil {
		done()
		err = ctx.Err()
	}
	if err != nil {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, err
	}
	if grant == nil {
		return t.next.RoundTrip(request)
	}
	return t.write(request, grant, done)
}

func isRead(request *http.Request) bool {
	switch request.Method {
	case "", http.MethodGet, http.MethodHead, http.MethodOptions:
		return request.Header.Get("Upgrade") == "" // exec over WebSocket is a GET
	}
	return false
}

// admitWrite returns the grant that bounds a write, and a function to call once when the write is
// over. Gates from outside this package have neither.
func admitWrite(ctx context.Context, gate Gate) (*grant, func(), error) {
	switch gate := gate.(type) {
	case *term:
		return gate.admitWrite(ctx)
	case *Client:
		return gate.admitWrite(ctx)
	}
	return nil, nil, asNotLeader(gate.RequireLeader(ctx))
}

func (t gatedTransport) write(request *http.Request, grant *grant, done func()) (*http.Response, error) {
	caller := request.Context()
	flight, land := context.WithCancel(context.WithoutCancel(caller))
	stopCutOff := context.AfterFunc(grant.over, land)
	context.AfterFunc(flight, func() { stopCutOff(); done() })

	detached := request.Clone(flight)
	detached.Cancel = nil // http.Client.Timeout still cancels this way too

	type outcome struct {
		response *http.Response
		err      error
	}
	answered, abandoned := make(chan outcome), make(chan struct{})
	go func() {
		response, err := t.next.RoundTrip(detached)
		select {
		case answered <- outcome{response, err}:
		case <-abandoned:
			if err == nil {
				response.Body.Close()
			}
			land()
		}
	}()

	select {
	case o := <-answered:
		if o.err != nil {
			defer land()
			if flight.Err() != nil {
				return nil, errGrantOver
			}
			return nil, o.err
		}
		o.response.Body = flyingBody(caller, flight, land, o.response.Body)
		return o.response, nil
	case <-flight.Done():
		close(abandoned)
		return nil, errGrantOver
	case <-caller.Done():
		close(abandoned)
		// Renewals must not keep alive for ever a request that nobody waits for.
		go func(end bootTime) { sleep(flight, end.left()); land() }(grant.endTime())
		if cause := context.Cause(caller); cause != caller.Err() {
			return nil, fmt.Errorf("%w: %w", caller.Err(), cause)
		}
		return nil, caller.Err()
	}
}

// flyingBody keeps a write in flight while its answer streams, as that of an exec does.
func flyingBody(caller, flight context.Context, land func(), body io.ReadCloser) io.ReadCloser {
	stopWatching := context.AfterFunc(caller, land)
	landing := &landingBody{body, func() { stopWatching(); land() }}
	upgraded, ok := body.(io.Writer)
	if !ok {
		return landing
	}
	// No context reaches a connection that has switched protocols.
	context.AfterFunc(flight, func() { body.Close() })
	return struct {
		io.ReadCloser
		io.Writer
	}{landing, upgraded}
}

type landingBody struct {
	io.ReadCloser
	land func()
}

func (b *landingBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil {
		b.land()
	}
	return n, err
}

func (b *landingBody) Close() error {
	defer b.land()
	return b.ReadCloser.Close()
}
