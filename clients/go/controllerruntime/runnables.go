package controllerruntime

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

// needsElection sorts runnables as the manager does.
func needsElection(runnable manager.Runnable) bool {
	switch runnable := runnable.(type) {
	case interface{ GetCache() cache.Cache }, webhook.Server:
		return false
	case manager.LeaderElectionRunnable:
		return runnable.NeedLeaderElection()
	}
	return true
}

// inEach starts a runnable once in each term.
func (t *terms) inEach(runnable manager.Runnable) manager.RunnableFunc {
	return func(ctx context.Context) error {
		for term := t.await(ctx); term != nil; term = t.await(ctx) {
			if err := t.run(ctx, term, runnable); err != nil {
				return err
			}
			select {
			case <-term.Done():
			case <-ctx.Done():
			}
			// A second Start would return nil and serve nothing.
			if server, ok := runnable.(*manager.Server); ok && ctx.Err() == nil {
				return fmt.Errorf("the leader's server %q can't start again: %w", server.Name, context.Cause(term))
			}
		}
		return nil
	}
}

func (t *terms) run(ctx, term context.Context, runnable manager.Runnable) error {
	ctx, cancel := within(term, ctx)
	defer cancel()
	err := runnable.Start(ctx)
	t.leave()                            // not deferred: after a panic, only the death of the process may release
	if err != nil && term.Err() != nil { // the manager too only logs what fails while stopping
		log.FromContext(ctx).Info("A runnable ended with its term", "error", err.Error())
		return nil
	}
	return err
}
