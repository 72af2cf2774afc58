package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	leasehold "leasehold/clients/go"
)

// Controllers stand for globalnet's IPAM controllers, which must run on one node at a time.
type Controllers interface {
	Start(term context.Context) error
	// Stop returns when nothing of theirs runs. It also follows a failed Start.
	Stop()
}

// Chains stand for the packet-filter rules that carry the traffic. Both calls are idempotent.
type Chains interface {
	Install()
	Clear()
}

// A Monitor runs the controllers while its node is the active gateway and holds the Lease.
type Monitor struct {
	Sidecar     *leasehold.Client
	Controllers Controllers
	Chains      Chains
	RetryDelay  time.Duration // after controllers that failed to start
	Log         *slog.Logger
}

var errNotGateway = errors.New("this node is no longer the gateway")

// Run follows isGateway, which may repeat itself, until ctx ends. It then leaves the chains in
// place, so that a restart of the pod drops no traffic.
func (m *Monitor) Run(ctx context.Context, isGateway <-chan bool) error {
	status, err := m.Sidecar.Status(ctx)
	if err != nil {
		return err
	}
	if status.Campaign != "manual" {
		return fmt.Errorf("the sidecar's campaign is %q, so a node that is not the gateway "+
			"could hold the Lease: start it with --campaign manual", status.Campaign)
	}
	for {
		select {
		case <-ctx.Done():
			return nil
		case gateway := <-isGateway:
			if gateway && !m.serve(ctx, isGateway) {
				return nil
			}
			m.Chains.Clear() // kept through a lost term, or left by an earlier process
		}
	}
}

// serve campaigns until the gateway moves away, which it reports, or until ctx ends.
func (m *Monitor) serve(ctx context.Context, isGateway <-chan bool) (moved bool) {
	tenure, resign := context.WithCancelCause(ctx)
	defer resign(nil)
	go func() {
		for tenure.Err() == nil {
			select {
			case gateway := <-isGateway:
				if !gateway {
					resign(errNotGateway)
				}
			case <-tenure.Done():
			}
		}
	}()
	movedAway := func() bool { return errors.Is(context.Cause(tenure), errNotGateway) }

	lead := func(term context.Context) error {
		m.Chains.Install()
		err := m.Controllers.Start(term)
		if err == nil {
			<-term.Done()
			m.Log.Info("the term ended", "cause", context.Cause(term))
		}
		m.Controllers.Stop()
		// Before returning, so before the release. After any other loss we may lead again in a
		// moment, and the traffic should flow meanwhile.
		if movedAway() {
			m.Chains.Clear()
		}
		return err
	}
	for tenure.Err() == nil {
		if err := m.Sidecar.Run(tenure, lead); err != nil {
			m.Log.Error("gave up the Lease", "error", err, "retryIn", m.RetryDelay)
			sleep(tenure, m.RetryDelay)
		}
	}
	return movedAway()
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
