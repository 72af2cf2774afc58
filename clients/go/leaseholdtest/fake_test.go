package leaseholdtest_test

import (
	"context"
	"errors"
	"testing"

	leasehold "leasehold/clients/go"
	"leasehold/clients/go/leaseholdtest"
)

func TestAControllerFollowsItsTerms(t *testing.T) {
	fake := leaseholdtest.New(t)
	started, stopped := make(chan int64), make(chan error, 1)
	go fake.Client().Run(t.Context(), func(term context.Context) error {
		token, _ := leasehold.Token(term)
		started <- token
		<-term.Done()
		stopped <- context.Cause(term)
		return nil
	})

	for range 50 {
		if granted := fake.Grant(); <-started != granted {
			t.Fatal("the wrong token")
		}
		fake.Revoke(leasehold.Handover)
		if len(stopped) == 0 || <-stopped != leasehold.Handover {
			t.Fatal("Revoke returned before the controller had stopped for that reason")
		}
	}
}

func TestAFailingControllerGivesTheTermUp(t *testing.T) {
	fake := leaseholdtest.New(t)
	fake.Grant()
	failure := errors.New("no start")
	err := fake.Client().Run(t.Context(), func(context.Context) error { return failure })
	if !errors.Is(err, failure) || fake.Leading() {
		t.Fatalf("Run returned %v, and Leading is %t", err, fake.Leading())
	}
}

func TestTheGateAloneFollowsTheFake(t *testing.T) {
	fake := leaseholdtest.New(t)
	ctx := leasehold.WithGate(t.Context(), fake.Client())
	before := leasehold.RequireLeader(ctx)
	fake.Grant()
	during := leasehold.RequireLeader(ctx)
	fake.Revoke(leasehold.LeaseLost)
	if after := leasehold.RequireLeader(ctx); before == nil || during != nil || after == nil {
		t.Fatalf("before: %v; during: %v; after: %v", before, during, after)
	}
}
