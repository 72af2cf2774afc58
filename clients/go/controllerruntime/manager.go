// Package controllerruntime makes a controller-runtime manager elect through the leasehold sidecar.
// Its caches, probes, webhooks and metrics run on every pod. Its controllers reconcile only during
// a term, and resume in a later one without a restart.
package controllerruntime

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	leasehold "leasehold/clients/go"
	"leasehold/clients/go/internal/env"
)

const (
	defaultStopTimeout = 30 * time.Second // as the manager's GracefulShutdownTimeout
	// After a loss nobody waits for us: with the default timings another pod can lead in 5 s.
	lossPatience = 3 * time.Second
)

// An Option changes how [NewManager] uses the sidecar.
type Option func(*electedManager)

// WithSidecar gives settings other than the environment's. StopTimeout is by default the manager's
// GracefulShutdownTimeout.
func WithSidecar(options leasehold.Options) Option {
	return func(m *electedManager) { m.sidecar = options }
}

// WithRequest admits controllers whose requests are of another type than reconcile.Request.
func WithRequest[request comparable]() Option {
	return func(m *electedManager) { m.adopters = append(m.adopters, adopt[request]) }
}

type electedManager struct {
	manager.Manager
	sidecar  leasehold.Options
	adopters []adopter
	client   *leasehold.Client
	webhooks webhook.Server
	terms    terms

	started atomic.Bool
	elected chan struct{}
	elect   func()
	overrun chan error // work went on after a loss
}

// NewManager stands in for ctrl.NewManager. With $LEASEHOLD_URL it elects through the sidecar,
// whatever options.LeaderElection says. Without it, it returns controller-runtime's own manager.
func NewManager(config *rest.Config, options manager.Options, extras ...Option) (manager.Manager, error) {
	m := &electedManager{adopters: []adopter{adopt[reconcile.Request]}, elected: make(chan struct{})}
	m.overrun = make(chan error, 1)
	m.elect = sync.OnceFunc(func() { close(m.elected) })
	for _, extra := range extras {
		extra(m)
	}
	if env.URL(m.sidecar.URL) == "" || config == nil { // which manager.New refuses
		return manager.New(config, options)
	}
	var err error
	if m.client, err = newClient(m.sidecar, options); err != nil {
		return nil, err
	}
	if options.WebhookServer == nil {
		options.WebhookServer = webhook.NewServer(webhook.Options{})
	}
	m.webhooks = options.WebhookServer
	options.LeaderElection, options.BaseContext = false, permitting(options.BaseContext)
	if m.Manager, err = manager.New(m.gated(config), options); err != nil {
		return nil, err
	}
	// As a runnable, the campaign starts after the webhooks and caches, and ends before them.
	if err := m.Manager.Add(manager.RunnableFunc(m.campaign)); err != nil {
		return nil, err
	}
	return m, nil
}

func newClient(sidecar leasehold.Options, options manager.Options) (*leasehold.Client, error) {
	fallback := defaultStopTimeout
	if graceful := options.GracefulShutdownTimeout; graceful != nil && *graceful != 0 {
		fallback = *graceful
	}
	var err error
	if sidecar.StopTimeout, err = env.StopTimeout(sidecar.StopTimeout, fallback); err != nil {
		return nil, err
	}
	if options.LeaderElection && options.LeaderElectionID != "" {
		sidecar.Lease = path.Join(options.LeaderElectionNamespace, options.LeaderElectionID)
	}
	if sidecar.Logger == nil {
		logger := options.Logger
		if logger.GetSink() == nil {
			logger = log.Log
		}
		sidecar.Logger = slog.New(logr.ToSlogHandler(logger))
	}
	return leasehold.New(sidecar)
}

func (m *electedManager) Start(ctx context.Context) error {
	m.started.Store(true)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	result := make(chan error, 1)
	go func() { result <- m.Manager.Start(ctx) }()
	select {
	case err := <-result:
		return err
	case err := <-m.overrun: // with no graceful shutdown, as when the manager's own election is lost
		return err
	}
}

// Elected is closed when the first term begins.
func (m *electedManager) Elected() <-chan struct{} { return m.elected }

func (m *electedManager) Add(runnable manager.Runnable) error {
	switch {
	case !needsElection(runnable):
		return m.Manager.Add(runnable)
	case !isController(runnable):
		return m.Manager.Add(m.terms.inEach(runnable))
	}
	for _, adopt := range m.adopters {
		adopted, err := adopt(runnable, &m.terms)
		if err != nil {
			return err
		}
		if adopted {
			// Its event handlers run on every pod, and get this context.
			return m.Manager.Add(manager.RunnableFunc(func(ctx context.Context) error {
				return runnable.Start(leasehold.WithGate(ctx, m.client))
			}))
		}
	}
	return fmt.Errorf("leasehold: can't pause the controller %T between terms; "+
		"pass WithRequest[its request type]() to NewManager", runnable)
}

func (m *electedManager) campaign(ctx context.Context) error {
	// Without ctx's values, so that those of a reconcile's own context show through the term's.
	bare, withdraw := context.WithCancel(context.Background())
	defer withdraw()
	defer context.AfterFunc(ctx, withdraw)()
	return m.client.Run(bare, m.lead)
}

// lead returns when the last reconcile has.
func (m *electedManager) lead(term context.Context) error {
	token, _ := leasehold.Token(term)
	logger := m.GetLogger().WithName("leasehold").WithValues("token", token)
	logger.Info("The term began")
	wait := m.terms.begin(term)
	m.elect()
	<-term.Done()

	cause := context.Cause(term)
	if isLoss(cause) {
		defer time.AfterFunc(lossPatience, func() {
			m.overrun <- fmt.Errorf("work still runs %v after the Lease was lost: %w", lossPatience, cause)
		}).Stop()
	}
	wait()
	logger.Info("The term ended", "cause", cause.Error())
	return nil
}

func isLoss(cause error) bool {
	return errors.Is(cause, leasehold.RenewFailed) || errors.Is(cause, leasehold.LeaseLost) ||
		errors.Is(cause, leasehold.SidecarLost)
}
