package leasehold

import (
	"context"
	"errors"
	"testing"
	"time"
)

// After a suspend, the grant has run out while Go's monotonic clock says that it hasn't.
func TestASuspendEndsTheTerm(t *testing.T) {
	term := new(Client).newTerm(context.Background(), 1, bootNow().add(50*time.Millisecond))
	term.grant.awakeEnd.Store(int64(awake() + time.Hour))
	select {
	case <-term.Done():
	case <-time.After(30 * time.Second):
	}
	if err := RequireLeader(term); !errors.Is(err, RenewFailed) {
		t.Fatalf("got %v", err)
	}
}

func TestAWriteIsRefusedAfterASuspendEvenBeforeTheTimerFires(t *testing.T) {
	term := new(Client).newTerm(context.Background(), 1, bootNow().add(time.Hour))
	defer term.grant.giveUp()
	term.grant.end.Store(int64(bootNow()))
	if _, err := term.admit(); !errors.Is(err, ErrNotLeader) {
		t.Fatalf("got %v", err)
	}
	if cause := context.Cause(term); cause != RenewFailed {
		t.Fatalf("the cause is %v", cause)
	}
}

func TestALateRenewalDoesNotReviveAGrant(t *testing.T) {
	grant := newGrant(context.Background(), bootNow())
	grant.extend(bootNow().add(time.Hour))
	if grant.live() || grant.liveUnlessSuspended() {
		t.Fatal("it is live")
	}
}

// net/http never proxies localhost, so no test on loopback could show this from outside.
func TestProxyVariablesAreIgnored(t *testing.T) {
	client, err := New(Options{URL: "unix:/nowhere"})
	if err != nil || client.transport.Proxy != nil {
		t.Fatalf("error %v, or the transport has a proxy", err)
	}
}
