package leasehold

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"sync"
)

const (
	chunkBytes  = 16 << 10
	chunksAhead = 256 // enough for the largest object of Kubernetes
)

// A flight is a write that may still take effect. As a context it ends when the write lands: when
// it has been answered in full, or cut off. The caller's giving up doesn't land it.
type flight struct {
	context.Context
	land    context.CancelFunc
	permit  permit
	closing sync.Mutex
	conn    io.Closer // closed before the permit is handed back
}

func takeOff(caller context.Context, p permit) *flight {
	f := &flight{permit: p}
	f.Context, f.land = context.WithCancel(context.WithoutCancel(caller))
	f.landWith(p.grant.over)
	context.AfterFunc(f, func() { f.closeConnection(); p.done() })
	return f
}

func (f *flight) landWith(ctx context.Context) {
	forget := context.AfterFunc(ctx, f.land)
	context.AfterFunc(f, func() { forget() })
}

// closeOnLanding also lands the flight when its permit is revoked, since a connection could start
// new work.
func (f *flight) closeOnLanding(conn io.Closer) {
	f.closing.Lock()
	f.conn = conn
	f.closing.Unlock()
	f.landWith(f.permit.revoked)
	if f.Err() != nil {
		f.closeConnection()
	}
}

func (f *flight) closeConnection() {
	f.closing.Lock()
	defer f.closing.Unlock()
	if f.conn != nil {
		f.conn.Close()
	}
}

func (f *flight) roundTrip(next http.RoundTripper, request *http.Request) (*http.Response, error) {
	caller := request.Context()
	detached := request.Clone(f)
	detached.Cancel = nil // http.Client.Timeout still cancels this way too

	type outcome struct {
		response *http.Response
		err      error
	}
	answered, abandoned := make(chan outcome), make(chan struct{})
	go func() {
		response, err := next.RoundTrip(detached)
		if err == nil && response.StatusCode == http.StatusSwitchingProtocols {
			err = f.superviseUpgrade(caller, response, next)
		}
		select {
		case answered <- outcome{response, err}:
		case <-abandoned:
			if err == nil {
				response.Body.Close()
			}
			f.land()
		}
	}()

	select {
	case o := <-answered:
		if o.err != nil {
			defer f.land()
			if f.Err() != nil {
				return nil, errGrantOver
			}
			return nil, o.err
		}
		if o.response.StatusCode != http.StatusSwitchingProtocols {
			f.landWith(caller)
			o.response.Body = f.readAhead(o.response.Body)
		}
		return o.response, nil
	case <-f.Done():
		close(abandoned)
		return nil, errGrantOver
	case <-caller.Done():
		close(abandoned)
		// Renewals must not keep alive for ever a request that nobody waits for.
		go func(end bootTime) { sleep(f, end.left()); f.land() }(f.permit.grant.endTime())
		if cause := context.Cause(caller); cause != caller.Err() {
			return nil, fmt.Errorf("%w: %w", caller.Err(), cause)
		}
		return nil, caller.Err()
	}
}

// readAhead lands the flight when the answer has arrived, even if nobody reads or closes it.
func (f *flight) readAhead(source io.ReadCloser) io.ReadCloser {
	body := &bufferedBody{chunks: make(chan []byte, chunksAhead), land: f.land}
	go func() {
		defer close(body.chunks)
		defer f.land()
		defer source.Close()
		for buffer := make([]byte, chunkBytes); body.err == nil; {
			var n int
			n, body.err = source.Read(buffer)
			select {
			case body.chunks <- bytes.Clone(buffer[:n]):
			case <-f.Done():
				body.err = f.Err()
			}
		}
	}()
	return body
}

type bufferedBody struct {
	chunks chan []byte
	err    error // set before chunks is closed
	unread []byte
	land   func()
}

func (b *bufferedBody) Read(p []byte) (int, error) {
	for len(b.unread) == 0 {
		var more bool
		if b.unread, more = <-b.chunks; !more {
			return 0, b.err
		}
	}
	n := copy(p, b.unread)
	b.unread = b.unread[n:]
	return n, nil
}

func (b *bufferedBody) Close() error {
	b.land()
	return nil
}
