package leasehold_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	leasehold "leasehold/clients/go"
	"leasehold/clients/go/internal/testbed"
	"leasehold/clients/go/leaseholdtest"
)

func fakeTerm(t testing.TB) (*leaseholdtest.Sidecar, *app, context.Context) {
	fake := leaseholdtest.New(t)
	a := startApp(t, fake.Client())
	fake.Grant()
	return fake, a, a.nextTerm()
}

type gateFunc func() error

func (f gateFunc) RequireLeader(context.Context) error { return f() }

type carelessGate struct{}

func (*carelessGate) RequireLeader(context.Context) error { return nil }

func TestNilAndBrokenGatesRefuse(t *testing.T) {
	t.Cleanup(func() { leasehold.SetDefault(nil) })
	notJSON := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer notJSON.Close()
	noGrant := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.Write([]byte("{}")) }))
	defer noGrant.Close()
	clientOf := func(server *httptest.Server) leasehold.Gate {
		client, err := leasehold.New(leasehold.Options{URL: server.URL})
		testbed.Must(t, err)
		return client
	}
	for name, gate := range map[string]leasehold.Gate{
		"nil":          nil,
		"nil client":   (*leasehold.Client)(nil),
		"zero client":  &leasehold.Client{},
		"nil pointer":  (*carelessGate)(nil),
		"nil function": gateFunc(nil),
		"other error":  gateFunc(func() error { return errors.New("broken") }),
		"empty 200":    clientOf(notJSON),
		"no grant":     clientOf(noGrant),
	} {
		t.Run(name, func(t *testing.T) {
			leasehold.SetDefault(leasehold.AlwaysLeader())
			ctx := leasehold.WithGate(testbed.Context(t), gate)
			wantRefusal(t, leasehold.RequireLeader(ctx))
			wantRefusal(t, send(ctx, answering, http.MethodPost))
			leasehold.SetDefault(gate)
			wantRefusal(t, leasehold.RequireLeader(testbed.Context(t)))
		})
	}
	leasehold.SetDefault(leasehold.AlwaysLeader())
	var noContext context.Context
	wantRefusal(t, leasehold.RequireLeader(noContext))
}

func TestTheInnermostGateDecides(t *testing.T) {
	t.Cleanup(func() { leasehold.SetDefault(nil) })
	wantRefusal(t, leasehold.RequireLeader(testbed.Context(t)))
	leasehold.SetDefault(leasehold.AlwaysLeader())
	testbed.Must(t, leasehold.RequireLeader(testbed.Context(t)))

	_, a, term := fakeTerm(t)
	a.cancel()
	wantRefusal(t, leasehold.RequireLeader(context.WithoutCancel(term)))
	overridden := leasehold.WithGate(term, leasehold.AlwaysLeader())
	testbed.Must(t, leasehold.RequireLeader(overridden))
	if token := tokenOf(overridden); token != 1 {
		t.Fatalf("the token is %d", token)
	}
	if _, ok := leasehold.Token(testbed.Context(t)); ok {
		t.Fatal("a token outside a term")
	}
}

func TestATermOfOneLeasePermitsNothingUnderAnother(t *testing.T) {
	_, _, term := fakeTerm(t)
	other := leaseholdtest.New(t).Client()
	wantRefusal(t, other.RequireLeader(term))
	wantRefusal(t, send(leasehold.WithGate(term, other), answering, http.MethodPost))
}

func TestTheDefaultCanChangeWhileInUse(t *testing.T) {
	t.Cleanup(func() { leasehold.SetDefault(nil) })
	_, a, _ := fakeTerm(t)
	var group sync.WaitGroup
	for _, gate := range []leasehold.Gate{leasehold.AlwaysLeader(), a.client} {
		group.Add(1)
		go func() {
			defer group.Done()
			for range 1000 {
				leasehold.SetDefault(gate)
				if err := leasehold.RequireLeader(testbed.Context(t)); err != nil {
					t.Error(err)
				}
			}
		}()
	}
	group.Wait()
}

func TestBadOptionsAreNamed(t *testing.T) {
	for _, url := range []string{"localhost:1", "https://localhost:1", "http://localhost", "http://:1", "http://u@localhost:1", "http://localhost:1/x", "unix:", "%"} {
		if _, err := leasehold.New(leasehold.Options{URL: url}); err == nil || !strings.Contains(err.Error(), url) {
			t.Errorf("%q: %v", url, err)
		}
	}
	for _, url := range []string{"http://[::1]:1", "http://localhost:1/", "unix:/a b"} {
		if _, err := leasehold.New(leasehold.Options{URL: url}); err != nil {
			t.Error(err)
		}
	}
	if _, err := leasehold.New(leasehold.Options{Heartbeat: -time.Second}); err == nil {
		t.Error("a negative heartbeat was accepted")
	}
}

func TestMisuseOfRunIsAnError(t *testing.T) {
	fake, a, _ := fakeTerm(t)
	if a.client.Run(testbed.Context(t), func(context.Context) error { return nil }) == nil {
		t.Error("two Runs at once")
	}
	if fake.Client().Run(testbed.Context(t), nil) == nil {
		t.Error("a nil function")
	}
	other := leaseholdtest.New(t)
	other.Grant()
	if other.Client().Run(testbed.Context(t), func(context.Context) error { runtime.Goexit(); return nil }) == nil {
		t.Error("runtime.Goexit")
	}
}

func TestTheCheckInATermDoesNotAllocate(t *testing.T) {
	_, _, term := fakeTerm(t)
	if allocations := testing.AllocsPerRun(1000, func() { testbed.Must(t, leasehold.RequireLeader(term)) }); allocations > 0 {
		t.Fatalf("%v allocations", allocations)
	}
}

func BenchmarkRequireLeader(b *testing.B) {
	_, a, term := fakeTerm(b)
	derived, cancel := context.WithTimeout(term, time.Hour)
	defer cancel()
	leasehold.SetDefault(a.client)
	defer leasehold.SetDefault(nil)
	for name, ctx := range map[string]context.Context{"term": term, "derived": derived, "default": context.Background()} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for range b.N {
				if err := leasehold.RequireLeader(ctx); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
