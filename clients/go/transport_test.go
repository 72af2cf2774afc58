package leasehold_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	leasehold "leasehold/clients/go"
	"leasehold/clients/go/internal/testbed"
	"leasehold/clients/go/leaseholdtest"
)

var answering = testbed.RoundTripper(func(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
})

// request is for the stubs in these tests, which never dial.
func request(ctx context.Context, method string) *http.Request {
	return httptest.NewRequest(method, "http://localhost/", nil).WithContext(ctx)
}

func send(ctx context.Context, next http.RoundTripper, method string) error {
	return roundTrip(leasehold.Transport(next), request(ctx, method))
}

func roundTrip(transport http.RoundTripper, request *http.Request) error {
	response, err := transport.RoundTrip(request)
	if err == nil {
		response.Body.Close()
	}
	return err
}

// revoke ends the term, lets its function return, and checks that the stop is not yet confirmed.
func revoke(fake *leaseholdtest.Sidecar, a *app, term context.Context) (confirmed chan struct{}) {
	confirmed = make(chan struct{}, 1)
	go func() { fake.Revoke(leasehold.Handover); confirmed <- struct{}{} }()
	<-term.Done()
	a.result <- nil
	testbed.Throughout(a.t, 300*time.Millisecond, "the stop waits", func() bool { return len(confirmed) == 0 })
	return confirmed
}

type closeRecorder struct {
	io.Reader
	closed bool
}

func (c *closeRecorder) Close() error { c.closed = true; return nil }

func TestReadsPassAndEverythingElseNeedsTheGate(t *testing.T) {
	refused := leasehold.WithGate(testbed.Context(t), nil)
	_, _, term := fakeTerm(t)
	for _, method := range []string{"GET", "HEAD", "OPTIONS"} {
		testbed.Must(t, send(refused, answering, method))
	}
	for _, method := range []string{"POST", "PUT", "PATCH", "DELETE", "CONNECT", "get", "OTHER"} {
		write := request(refused, http.MethodPost)
		body := &closeRecorder{}
		write.Method, write.Body = method, body
		_, err := leasehold.Transport(answering).RoundTrip(write)
		wantRefusal(t, err)
		if !body.closed {
			t.Errorf("%s: the body was left open", method)
		}
	}
	upgrade := request(refused, http.MethodGet)
	upgrade.Header.Set("Upgrade", "websocket")
	_, err := leasehold.Transport(answering).RoundTrip(upgrade)
	wantRefusal(t, err)
	testbed.Must(t, send(term, answering, http.MethodPost))
	testbed.Must(t, send(leasehold.WithGate(refused, leasehold.AlwaysLeader()), answering, http.MethodPost))
}

func TestAWriteThatItsCallerAbandonedStillHoldsTheStop(t *testing.T) {
	fake, a, term := fakeTerm(t)
	ctx, giveUp := context.WithCancel(term)
	answer := make(chan struct{})
	err := send(ctx, testbed.RoundTripper(func(r *http.Request) (*http.Response, error) {
		giveUp()
		select {
		case <-answer:
		case <-r.Context().Done():
			t.Error("the write was cancelled, so its outcome is unknown")
		}
		return answering(r)
	}), http.MethodPut)
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	confirmed := revoke(fake, a, term)
	close(answer)
	testbed.Receive(t, confirmed, "the confirmation")
}

func TestAWriteThatTimedOutStillHoldsTheStop(t *testing.T) {
	fake, a, term := fakeTerm(t)
	answer := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-answer }))
	defer server.Close()
	release := sync.OnceFunc(func() { close(answer) })
	defer release()
	client := http.Client{Transport: leasehold.Transport(server.Client().Transport), Timeout: 500 * time.Millisecond}
	write, _ := http.NewRequestWithContext(term, http.MethodDelete, server.URL, nil)
	if _, err := client.Do(write); !os.IsTimeout(err) {
		t.Fatalf("got %v", err)
	}
	confirmed := revoke(fake, a, term)
	release()
	testbed.Receive(t, confirmed, "the confirmation")
}

func TestAWriteOutsideTheTermsContextFinishesAndHoldsTheStop(t *testing.T) {
	fake, a, term := fakeTerm(t)
	finish := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.(http.Flusher).Flush()
		<-finish
		io.WriteString(w, "written")
	}))
	defer server.Close()
	write, _ := http.NewRequestWithContext(leasehold.WithGate(testbed.Context(t), a.client), http.MethodPost, server.URL, strings.NewReader("x"))
	response, err := leasehold.Transport(server.Client().Transport).RoundTrip(write)
	testbed.Must(t, err)

	confirmed := revoke(fake, a, term)
	close(finish)
	if body, err := io.ReadAll(response.Body); err != nil || string(body) != "written" {
		t.Fatalf("read %q, %v", body, err)
	}
	testbed.Receive(t, confirmed, "the confirmation")
}

func TestAnUpgradedConnectionIsWritableAndEndsWithItsTerm(t *testing.T) {
	_, a, term := fakeTerm(t)
	near, far := net.Pipe()
	response, err := leasehold.Transport(testbed.RoundTripper(func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: http.StatusSwitchingProtocols, Body: near}, nil
	})).RoundTrip(request(term, http.MethodPost))
	testbed.Must(t, err)
	go func() {
		io.WriteString(response.Body.(io.Writer), "typed")
		a.cancel()
	}()
	far.SetReadDeadline(time.Now().Add(testbed.Patience))
	if got, err := io.ReadAll(far); err != nil || string(got) != "typed" {
		t.Fatalf("read %q, %v", got, err)
	}
}

func TestAFailedWriteKeepsItsErrorAndHoldsNothing(t *testing.T) {
	_, a, term := fakeTerm(t)
	failure := errors.New("reset")
	failing := testbed.RoundTripper(func(*http.Request) (*http.Response, error) { return nil, failure })
	if err := send(term, failing, http.MethodPut); err != failure {
		t.Fatalf("got %v", err)
	}
	a.cancel()
	a.result <- nil
	testbed.Must(t, a.wait())
}

func TestABodyThatIsNeverClosedHoldsNothing(t *testing.T) {
	_, a, _ := fakeTerm(t)
	answer := strings.Repeat("0123456789", 10_000)
	response, err := leasehold.Transport(testbed.RoundTripper(func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(answer))}, nil
	})).RoundTrip(request(leasehold.WithGate(context.Background(), a.client), http.MethodPut))
	testbed.Must(t, err)
	a.cancel()
	a.result <- nil
	testbed.Must(t, a.wait())
	testbed.Must(t, iotest.TestReader(response.Body, []byte(answer)))
}

func TestAnUpgradeThatCouldNotBeClosedIsAnError(t *testing.T) {
	_, _, term := fakeTerm(t)
	err := send(term, testbed.RoundTripper(func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: http.StatusSwitchingProtocols, Body: http.NoBody}, nil
	}), http.MethodPost)
	if err == nil || !strings.Contains(err.Error(), "first wrapper") {
		t.Fatalf("got %v", err)
	}
}

func TestATermsTransportServesOnlyThatTerm(t *testing.T) {
	fake, a, first := fakeTerm(t)
	leasehold.SetDefault(a.client)
	t.Cleanup(func() { leasehold.SetDefault(nil) })
	write := func(term, ctx context.Context) error {
		return roundTrip(leasehold.TermTransport(term, answering), request(ctx, http.MethodPut))
	}
	testbed.Must(t, write(first, context.TODO()))
	wantRefusal(t, write(context.Background(), context.TODO()))

	fake.Grant()
	wantEnd(t, first, leasehold.LeaseLost)
	a.result <- nil
	second := a.nextTerm()
	testbed.Must(t, write(second, context.TODO()))
	wantRefusal(t, write(second, context.WithoutCancel(first)))
	for _, ctx := range []context.Context{
		context.TODO(), second, cleanup(t, second), leasehold.WithGate(second, leasehold.AlwaysLeader()),
	} {
		wantRefusal(t, write(first, ctx))
	}
}
