// Package leaderelection stands in for k8s.io/client-go/tools/leaderelection. With $LEASEHOLD_URL
// the leasehold sidecar holds the Lease, and releases it only when both OnStartedLeading and
// OnStoppedLeading have returned. Without it, this is client-go's own election.
package leaderelection

import (
	"context"
	"sync/atomic"
	"time"

	clientgo "k8s.io/client-go/tools/leaderelection"

	leasehold "leasehold/clients/go"
	"leasehold/clients/go/internal/env"
)

const (
	// Programs written for client-go may never return from a callback, so a stop needs a limit.
	defaultStopTimeout = 30 * time.Second
	// For what client-go doesn't wait for at all: writes under way, and OnStartedLeading.
	patience = 2 * time.Second
)

// A LeaderElector is client-go's, with the sidecar's answers where there is one.
type LeaderElector struct {
	*clientgo.LeaderElector

	config  LeaderElectionConfig
	options leasehold.Options // with no URL if there is no sidecar

	term   atomic.Pointer[context.Context]
	leader atomic.Value // a string
}

// NewLeaderElector checks the config as client-go does, and uses the sidecar that the environment
// names, if any.
func NewLeaderElector(config LeaderElectionConfig) (*LeaderElector, error) {
	return NewWithOptions(config, leasehold.Options{})
}

// NewWithOptions is [NewLeaderElector] for settings other than the environment's. It sets Lease and
// OnStatus itself, and StopTimeout is 30 s by default.
func NewWithOptions(config LeaderElectionConfig, options leasehold.Options) (*LeaderElector, error) {
	own, err := clientgo.NewLeaderElector(withGatedTerm(config))
	if err != nil {
		return nil, err
	}
	le := &LeaderElector{LeaderElector: own, config: config}
	if options.URL = env.URL(options.URL); options.URL == "" {
		return le, nil
	}
	if options.StopTimeout, err = env.StopTimeout(options.StopTimeout, defaultStopTimeout); err != nil {
		return nil, err
	}
	if options.StopTimeout > 0 && !config.ReleaseOnCancel {
		options.StopTimeout += config.LeaseDuration // see keepsLease
	}
	options.Lease, options.OnStatus = config.Lock.Describe(), le.observe
	if _, err := leasehold.New(options); err != nil {
		return nil, err
	}
	le.options = options
	return le, nil
}

// RunOrDie runs an election, and panics if the config is invalid.
func RunOrDie(ctx context.Context, config LeaderElectionConfig) {
	le, err := NewLeaderElector(config)
	if err != nil {
		panic(err)
	}
	if config.WatchDog != nil {
		config.WatchDog.SetLeaderElection(le.LeaderElector)
	}
	le.Run(ctx)
}

func (le *LeaderElector) hasSidecar() bool { return le.options.URL != "" }

// Run campaigns until ctx ends or one term has ended, and then calls OnStoppedLeading, even if it
// never led. It panics if the sidecar holds another Lease than the lock's or refuses the secret,
// since it has no error to return and trying again can't help.
func (le *LeaderElector) Run(ctx context.Context) {
	if !le.hasSidecar() {
		le.LeaderElector.Run(ctx)
		return
	}
	campaign, withdraw := context.WithCancel(ctx)
	ended, stopped, withdrawn := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	go func() {
		defer withdraw()
		// A client for each Run, because the next can start while this one awaits a callback.
		client, err := leasehold.New(le.options)
		if err == nil {
			err = client.Run(campaign, func(term context.Context) error {
				defer withdraw()
				returned := le.start(term)
				<-term.Done()
				leasehold.AwaitChanges(term, patience) // OnStoppedLeading often exits the process
				close(ended)
				<-stopped
				<-returned
				if le.keepsLease(ctx) {
					time.Sleep(le.config.LeaseDuration)
				}
				return nil
			})
		}
		withdrawn <- err
	}()

	select {
	case <-ended:
		le.config.Callbacks.OnStoppedLeading()
		close(stopped)
		if le.keepsLease(ctx) {
			return
		}
		select {
		case err := <-withdrawn:
			panicOn(err)
		case <-time.After(patience):
		}
	case err := <-withdrawn:
		panicOn(err)
		le.config.Callbacks.OnStoppedLeading()
	}
}

func panicOn(err error) {
	if err != nil {
		panic(err)
	}
}

func (le *LeaderElector) start(term context.Context) <-chan struct{} {
	le.term.Store(&term)
	returned := make(chan struct{})
	go func() {
		le.config.Callbacks.OnStartedLeading(term)
		close(returned) // not deferred: after a panic, only the death of the process may release
	}()
	return returned
}

// keepsLease honours a config that says that work may go on after a cancellation, when client-go
// leaves the Lease to run out. The exit of the process still releases it at once.
func (le *LeaderElector) keepsLease(ctx context.Context) bool {
	return ctx.Err() != nil && !le.config.ReleaseOnCancel
}

// Programs compare the leader with their lock's identity, which needn't be the sidecar's.
func (le *LeaderElector) observe(status leasehold.Status) {
	leader := status.Name
	if status.Leader {
		leader = le.config.Lock.Identity()
	} else if leader == le.config.Lock.Identity() {
		leader = ""
	}
	if le.leader.Swap(leader) != leader && leader != "" && le.config.Callbacks.OnNewLeader != nil {
		go le.config.Callbacks.OnNewLeader(leader)
	}
}

// GetLeader returns the last leader that Run saw, or "" if there was none. It is this lock's
// identity only during a term.
func (le *LeaderElector) GetLeader() string {
	if !le.hasSidecar() {
		return le.LeaderElector.GetLeader()
	}
	leader, _ := le.leader.Load().(string)
	if leader == le.config.Lock.Identity() && !le.IsLeader() {
		return ""
	}
	return leader
}

// IsLeader reports whether a term is running.
func (le *LeaderElector) IsLeader() bool {
	if !le.hasSidecar() {
		return le.LeaderElector.IsLeader()
	}
	term := le.term.Load()
	return term != nil && leasehold.RequireLeader(*term) == nil
}
