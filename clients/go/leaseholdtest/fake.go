// Package leaseholdtest is a fake sidecar for testing code that uses package leasehold. The test
// decides when terms start and end, and the real client does the rest.
package leaseholdtest

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	leasehold "leasehold/clients/go"
)

const (
	validity    = time.Hour // so that no term runs out under a debugger
	stopTimeout = 30 * time.Second
)

var gracefulReasons = []leasehold.Reason{leasehold.Handover, leasehold.Shutdown, leasehold.StopRequested}

// A Sidecar starts out as a follower.
type Sidecar struct {
	// URL is for leasehold.Options, or for $LEASEHOLD_URL.
	URL string

	t  testing.TB
	mu sync.Mutex
	// The rest is guarded by mu.
	state, reason string
	token         int64
	detach        context.CancelFunc // ends the attachment; nil if there is none
	active        bool               // the attached app was told "leader" and has not confirmed a stop
	changed       chan struct{}      // closed and replaced at each change
}

// New starts a fake sidecar on loopback, and stops it when the test ends.
func New(t testing.TB) *Sidecar {
	s := &Sidecar{t: t, state: "candidate", changed: make(chan struct{})}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /status", s.serveStatus)
	routes.HandleFunc("GET /leader", s.serveStatus)
	routes.HandleFunc("GET /fence", s.serveFence)
	routes.HandleFunc("POST /start", s.serveAttachment)
	routes.HandleFunc("POST /drain", s.serveDrain)
	routes.HandleFunc("POST /stop", s.serveStop)
	server := httptest.NewServer(routes)
	t.Cleanup(func() {
		server.Config.Close() // unlike server.Close, it doesn't wait for an attachment
		server.Close()
	})
	s.URL = server.URL
	return s
}

// Client returns a new client of this sidecar.
func (s *Sidecar) Client() *leasehold.Client {
	client, err := leasehold.New(leasehold.Options{URL: s.URL})
	if err != nil {
		s.t.Fatal(err)
	}
	return client
}

// Grant starts a new term and returns its token. Run need not have been called yet.
func (s *Sidecar) Grant() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.token++
	s.enter("leader", "")
	return s.token
}

// Revoke ends the term, and returns when Run has confirmed that the term's work has stopped. The
// test fails if that takes 30 s. After Handover, Shutdown or StopRequested the Lease is held for a
// clean-up meanwhile.
func (s *Sidecar) Revoke(reason leasehold.Reason) {
	s.t.Helper()
	timeout := time.After(stopTimeout)
	s.mu.Lock()
	s.enter("draining", string(reason))
	for s.active {
		changed := s.changed
		s.mu.Unlock()
		select {
		case <-changed:
		case <-timeout:
			s.t.Errorf("leaseholdtest: the app has not stopped %v after its term ended", stopTimeout)
			return
		}
		s.mu.Lock()
	}
	s.enter("candidate", s.reason)
	s.mu.Unlock()
}

// Leading reports whether a term has been granted and has not ended since.
func (s *Sidecar) Leading() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state == "leader"
}

// Campaigning reports whether the app wants to lead: a Run is attached and has not withdrawn.
func (s *Sidecar) Campaigning() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.detach != nil
}

func (s *Sidecar) enter(state, reason string) {
	s.state, s.reason = state, reason
	close(s.changed)
	s.changed = make(chan struct{})
}

func (s *Sidecar) stopped(reason leasehold.Reason) {
	s.active = false
	if s.state == "leader" {
		s.reason = string(reason)
	}
	s.enter("candidate", s.reason)
}

func (s *Sidecar) status(asked time.Time) []byte {
	status := map[string]any{
		"state": s.state, "reason": s.reason, "identity": "fake", "campaign": "manual",
		"waitedMs": time.Since(asked).Milliseconds(),
	}
	if s.state == "leader" {
		status["leader"], status["name"] = true, "fake"
		status["token"], status["validForMs"] = s.token, validity.Milliseconds()
	}
	if s.state == "draining" && s.active && slices.Contains(gracefulReasons, leasehold.Reason(s.reason)) {
		status["heldForMs"] = validity.Milliseconds()
	}
	encoded, _ := json.Marshal(status) // strings and numbers can't fail
	return encoded
}

func refuse(w http.ResponseWriter, code string) {
	http.Error(w, fmt.Sprintf(`{"code":%q,"detail":"said the fake"}`, code), http.StatusConflict)
}

func (s *Sidecar) serveStatus(w http.ResponseWriter, _ *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w.Write(s.status(time.Now()))
}

func (s *Sidecar) serveFence(w http.ResponseWriter, _ *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.state != "leader" {
		refuse(w, "not_leader")
		return
	}
	w.Write(s.status(time.Now()))
}

// A request that names an earlier term leaves alone one that the test has granted since.
func (s *Sidecar) namesLatestTerm(r *http.Request) bool {
	return r.FormValue("token") == strconv.FormatInt(s.token, 10)
}

func (s *Sidecar) serveDrain(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.state == "leader" && s.namesLatestTerm(r) {
		s.enter("draining", string(leasehold.StopRequested))
	}
	w.Write(s.status(time.Now()))
}

func (s *Sidecar) serveStop(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.namesLatestTerm(r) {
		s.stopped(leasehold.StopRequested)
	}
	if r.FormValue("rejoin") != "true" {
		s.endAttachment()
	}
	fmt.Fprint(w, `{"released":true}`)
}

func (s *Sidecar) endAttachment() {
	if s.detach != nil {
		s.detach()
		s.detach = nil
	}
	if s.active {
		s.stopped(leasehold.AppDown)
	}
}

func (s *Sidecar) serveAttachment(w http.ResponseWriter, r *http.Request) {
	asked := time.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.detach != nil {
		refuse(w, "already_attached")
		return
	}
	attachment, detach := context.WithCancel(context.Background())
	defer detach()
	s.detach = detach
	w.Header().Set("Content-Type", "text/event-stream")
	for attachment.Err() == nil {
		if r.Context().Err() != nil {
			s.endAttachment()
			return
		}
		s.active = s.active || s.state == "leader"
		status, changed := s.status(asked), s.changed
		s.mu.Unlock()
		fmt.Fprintf(w, "data: %s\n\n", status)
		w.(http.Flusher).Flush()
		select {
		case <-changed:
		case <-attachment.Done():
		case <-r.Context().Done():
		}
		s.mu.Lock()
	}
}
