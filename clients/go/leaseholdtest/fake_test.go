package leaseholdtest_test

import (
	"context"
	"errors"
	"testing"
	"time"

	leasehold "leasehold/clients/go"
	"leasehold/clients/go/internal/testbed"
	"leasehold/clients/go/leaseholdtest"
)

func TestAControllerFollowsItsTerms(t *testing.T) {
	fake := leaseholdtest.New(t)
	started, stopped := make(chan int64), make(chan error, 1)
	go fake.Client().Run(testbed.Context(t), func(term context.Context) error {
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
	err := fake.Client().Run(testbed.Context(t), func(context.Context) error { return failure })
	if !errors.Is(err, failure) || fake.Leading() {
		t.Fatalf("Run returned %v, and Leading is %t", err, fake.Leading())
	}
}

func TestTheGateAloneFollowsTheFake(t *testing.T) {
	fake := leaseholdtest.New(t)
	ctx := leasehold.WithGate(testbed.Context(t), fake.Client())
	before := leasehold.RequireLeader(ctx)
	fake.Grant()
	during := leasehold.RequireLeader(ctx)
	fake.Revoke(leasehold.LeaseLost)
	if after := leasehold.RequireLeader(ctx); before == nil || during != nil || after == nil {
		t.Fatalf("before: %v; during: %v; after: %v", before, during, after)
	}
}

func TestCampaigningFollowsRun(t *testing.T) {
	fake := leaseholdtest.New(t)
	for _, granted := range []bool{false, true} {
		ctx, withdraw := context.WithCancel(context.Background())
		exited, terms := make(chan error), make(chan struct{})
		if fake.Campaigning() {
			t.Fatal("it campaigns with no Run")
		}
		go func() {
			exited <- fake.Client().Run(ctx, func(term context.Context) error { close(terms); <-term.Done(); return nil })
		}()
		testbed.Eventually(t, "a campaign", fake.Campaigning)
		if granted {
			fake.Grant()
			testbed.Receive(t, terms, "a term")
			fake.Revoke(leasehold.Handover)
			testbed.Throughout(t, 200*time.Millisecond, "the campaign goes on", fake.Campaigning)
		}
		withdraw()
		testbed.Must(t, testbed.Receive(t, exited, "Run to return"))
		testbed.Eventually(t, "the withdrawal", func() bool { return !fake.Campaigning() })
	}
}
