package controllerruntime

import (
	"context"
	"reflect"
	"sync"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// A controller starts only once, so it runs on every pod and its reconciler is what pauses. The
// builder offers no hook for that, but the internal type exports the field.
const (
	controllerPackage = "sigs.k8s.io/controller-runtime/pkg/internal/controller"
	reconcilerField   = "Do"
)

func isController(runnable manager.Runnable) bool {
	kind := reflect.TypeOf(runnable)
	return kind != nil && kind.Kind() == reflect.Pointer && kind.Elem().PkgPath() == controllerPackage
}

// An adopter confines a controller to terms, if its requests are of the adopter's type.
type adopter func(manager.Runnable, *terms) (adopted bool, err error)

func adopt[request comparable](runnable manager.Runnable, terms *terms) (bool, error) {
	typed, ok := runnable.(controller.TypedController[request])
	field := reflect.ValueOf(runnable).Elem().FieldByName(reconcilerField)
	if !ok || !field.CanSet() || field.Type() != reflect.TypeFor[reconcile.TypedReconciler[request]]() {
		return false, nil
	}
	paused := &pausable[request]{
		reconciler: field.Interface().(reconcile.TypedReconciler[request]),
		terms:      terms,
		isParked:   map[request]bool{},
	}
	field.Set(reflect.ValueOf(paused))
	return true, typed.Watch(source.TypedFunc[request](paused.resumeInto))
}

// A pausable reconciler parks requests between terms. Holding up the workers would do too, but a
// follower would then look stuck in the queue's metrics, and run into ReconciliationTimeout.
type pausable[request comparable] struct {
	reconciler reconcile.TypedReconciler[request]
	terms      *terms

	mu       sync.Mutex
	queue    workqueue.TypedInterface[request]
	running  context.Context // the controller's
	parked   []request
	isParked map[request]bool
}

func (p *pausable[request]) Reconcile(ctx context.Context, req request) (reconcile.Result, error) {
	term, _ := p.terms.join()
	if term == nil {
		p.park(req)
		return reconcile.Result{}, nil
	}
	defer p.terms.leave()
	ctx, cancel := within(term, ctx)
	defer cancel()
	result, err := p.reconciler.Reconcile(ctx, req)
	if term.Err() != nil { // it may be half done, whatever it returned
		p.park(req)
		return reconcile.Result{}, nil
	}
	return result, err
}

func (p *pausable[request]) resumeInto(ctx context.Context, queue workqueue.TypedRateLimitingInterface[request]) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.queue, p.running = queue, ctx
	return nil
}

func (p *pausable[request]) park(req request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.isParked[req] {
		return
	}
	p.parked, p.isParked[req] = append(p.parked, req), true
	if len(p.parked) == 1 {
		go p.resumeInNextTerm(p.running)
	}
}

func (p *pausable[request]) resumeInNextTerm(running context.Context) {
	if p.terms.await(running) == nil {
		return
	}
	defer p.terms.leave()
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, req := range p.parked {
		p.queue.Add(req)
	}
	p.parked, p.isParked = nil, map[request]bool{}
}
