package leasehold_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"testing"
	"time"

	leasehold "leasehold/clients/go"
	"leasehold/clients/go/internal/testbed"
)

// A script is a sidecar that says what the test tells it to, for orders of events that the real one
// gives too rarely to test, or never should.
type script struct {
	t       *testing.T
	app     *app
	streams chan stream
	stops   chan string // the query of each POST /stop
	drains  chan string
	answers chan int
}

type stream struct {
	lines  chan<- string
	closed <-chan struct{} // by the client
}

func newScript(t *testing.T) *script {
	t.Parallel()
	s := &script{t: t, streams: make(chan stream, 100), stops: make(chan string, 100), answers: make(chan int, 1)}
	s.drains = make(chan string, 100)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/stop":
			status := http.StatusOK
			if len(s.answers) > 0 {
				status = <-s.answers
			}
			s.stops <- r.URL.RawQuery
			w.WriteHeader(status)
			fmt.Fprint(w, `{"code":"stale_token"}`)
		case "/drain":
			s.drains <- r.URL.RawQuery
			http.NotFound(w, r)
		case "/start":
			lines := make(chan string, 100)
			s.streams <- stream{lines, r.Context().Done()}
			for {
				select {
				case line := <-lines:
					fmt.Fprintf(w, "data: %s\n\n: keep-alive\n\n", line)
					w.(http.Flusher).Flush()
				case <-r.Context().Done():
					return
				}
			}
		}
	}))
	t.Cleanup(server.Close)
	client, err := leasehold.New(leasehold.Options{URL: server.URL, Logger: testbed.Quiet})
	testbed.Must(t, err)
	s.app = startApp(t, client)
	return s
}

func leading(token int) string {
	return fmt.Sprintf(`{"leader":true,"state":"leader","token":%d,"validForMs":600000}`, token)
}

const draining = `{"state":"draining","reason":"handover"}`

func (s *script) lead(token int) (stream, context.Context) {
	line := testbed.Receive(s.t, s.streams, "an attachment")
	line.lines <- leading(token)
	return line, s.app.nextTerm()
}

func (s *script) wantStop(want string) {
	s.t.Helper()
	if got := testbed.Receive(s.t, s.stops, "POST /stop"); got != want {
		s.t.Fatalf("POST /stop?%s, want %s", got, want)
	}
}

func TestALateEventNeverRestartsAStoppedTerm(t *testing.T) {
	s := newScript(t)
	line, _ := s.lead(7)
	s.app.result <- nil
	s.wantStop("token=7&rejoin=true")
	line.lines <- leading(7)
	line.lines <- draining
	line.lines <- leading(8)
	if token := tokenOf(s.app.nextTerm()); token != 8 {
		t.Fatalf("term %d ran", token)
	}
}

func TestANewTokenEndsTheOldTermAndWaitsForIt(t *testing.T) {
	s := newScript(t)
	line, term := s.lead(7)
	line.lines <- leading(8)
	wantEnd(t, term, leasehold.LeaseLost)
	testbed.Throughout(t, 200*time.Millisecond, "one term at a time", s.app.hasNoNewTerm)
	s.app.result <- nil
	wantLater(t, s.app.nextTerm(), term)
	if len(s.stops) > 0 {
		t.Fatal("the new term was given up")
	}
}

func TestGarbageEndsTheTermButNotTheLifeline(t *testing.T) {
	s := newScript(t)
	line, term := s.lead(7)
	line.lines <- `{"leader":tr`
	wantEnd(t, term, leasehold.SidecarLost)
	testbed.Throughout(t, 500*time.Millisecond, "the lifeline is open", func() bool {
		runtime.GC()
		select {
		case <-line.closed:
			return false
		default:
			return true
		}
	})
	s.app.result <- nil
	testbed.Receive(t, line.closed, "the lifeline to close")
}

func TestARefusedConfirmationIsMadeByClosing(t *testing.T) {
	s := newScript(t)
	line, term := s.lead(7)
	s.answers <- http.StatusConflict
	line.lines <- draining
	wantEnd(t, term, leasehold.Handover)
	s.app.result <- nil
	testbed.Receive(t, line.closed, "the lifeline to close")
	s.lead(9)
}

func TestADrainThatGoesOnIsConfirmedAgain(t *testing.T) {
	s := newScript(t)
	testbed.Receive(t, s.streams, "an attachment").lines <- draining
	s.wantStop("token=0&rejoin=true")
	s.wantStop("token=0&rejoin=true")
}

func TestAWithdrawalThatCrossesANewTermIsRepeated(t *testing.T) {
	s := newScript(t)
	line, _ := s.lead(7)
	s.answers <- http.StatusConflict
	s.app.cancel()
	s.app.result <- nil
	s.wantStop("token=7&rejoin=false")
	line.lines <- leading(8)
	s.wantStop("token=8&rejoin=false")
	testbed.Must(t, s.app.wait())
}
