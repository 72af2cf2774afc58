package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"leasehold/clients/go/leaderelection"
)

var (
	errNotGateway  = errors.New("this node is no longer the gateway")
	errFailedStart = errors.New("the controller failed to start")
)

// A monitor runs the controller while its node is the gateway and holds the Lease.
type monitor struct {
	clusterID, node, namespace, lease string
	egressNamespace, globalCIDR       string

	config *rest.Config
	filter packetFilter
}

// run leaves the rules in place when ctx ends, so that a restart of the pod drops no traffic.
func (m *monitor) run(ctx context.Context) error {
	leases, err := coordination.NewForConfig(m.config)
	if err != nil {
		return err
	}
	isGateway, err := m.followGateway(ctx)
	if err != nil {
		return err
	}
	for await(ctx, isGateway, true) {
		tenure, end := context.WithCancelCause(ctx)
		go func() { await(ctx, isGateway, false); end(errNotGateway) }()
		for tenure.Err() == nil {
			if err := m.campaign(tenure, leases); err != nil {
				return err
			}
		}
		m.clearIfMoved(tenure) // the gateway may have moved between two campaigns
	}
	return nil
}

func await(ctx context.Context, news <-chan bool, wanted bool) bool {
	for ctx.Err() == nil {
		select {
		case value := <-news:
			if value == wanted {
				return true
			}
		case <-ctx.Done():
		}
	}
	return false
}

// campaign returns after one term, or when the node's tenure as the gateway ends.
func (m *monitor) campaign(tenure context.Context, leases coordination.LeasesGetter) error {
	ctx, giveUp := context.WithCancelCause(tenure)
	defer giveUp(nil)
	leaderelection.RunOrDie(ctx, leaderelection.LeaderElectionConfig{
		Lock: &resourcelock.LeaseLock{
			LeaseMeta:  metav1.ObjectMeta{Namespace: m.namespace, Name: m.lease},
			Client:     leases,
			LockConfig: resourcelock.ResourceLockConfig{Identity: m.node},
		},
		LeaseDuration:   20 * time.Second,
		RenewDeadline:   15 * time.Second,
		RetryPeriod:     2 * time.Second,
		ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(term context.Context) {
				controller := newController(term, &m.filter, m.node)
				defer controller.stop()
				err := controller.start(leaderelection.TermConfig(term, m.config), m.egressNamespace, m.globalCIDR)
				if err != nil {
					// Before stopping, so that a stop which hangs is seen and cut short.
					giveUp(fmt.Errorf("%w: %w", errFailedStart, err))
				}
				<-term.Done()
			},
			OnStoppedLeading: func() { m.clearIfMoved(tenure) },
		},
	})
	if err := context.Cause(ctx); errors.Is(err, errFailedStart) {
		return err
	}
	return nil
}

// After any other end of a term we may lead again in a moment, and traffic should flow meanwhile.
func (m *monitor) clearIfMoved(tenure context.Context) {
	if context.Cause(tenure) == errNotGateway {
		m.filter.clear()
	}
}
