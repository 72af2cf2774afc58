package controllerruntime

import (
	"context"
	"sync"

	leasehold "leasehold/clients/go"
)

// terms lets work join the present term, and counts it so that the term can wait for it.
type terms struct {
	mu      sync.Mutex
	term    context.Context // nil before the first
	working sync.WaitGroup
	next    chan struct{} // closed when another term begins; made on demand
}

// begin returns a function that waits for the work of the term, once that has ended.
func (t *terms) begin(term context.Context) (wait func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.term = term
	if t.next != nil {
		close(t.next)
		t.next = nil
	}
	return func() {
		t.mu.Lock() // nothing joins after this
		t.term = nil
		t.mu.Unlock()
		t.working.Wait()
	}
}

// join returns the present term, which lasts until leave is called. If there is none, it returns
// nil and a channel that is closed when one begins.
func (t *terms) join() (term context.Context, next <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.term != nil && leasehold.RequireLeader(t.term) == nil {
		t.working.Add(1)
		return t.term, nil
	}
	if t.next == nil {
		t.next = make(chan struct{})
	}
	return nil, t.next
}

func (t *terms) leave() { t.working.Done() }

// await is join for those who can wait. It returns nil if ctx ends first.
func (t *terms) await(ctx context.Context) context.Context {
	for ctx.Err() == nil {
		term, next := t.join()
		if term != nil {
			return term
		}
		select {
		case <-next:
		case <-ctx.Done():
		}
	}
	return nil
}

// within returns the term's context, with the values and the deadline of the work's own.
func within(term, own context.Context) (context.Context, context.CancelFunc) {
	merged := mergedContext{term, own}
	if deadline, ok := own.Deadline(); ok {
		return context.WithDeadline(merged, deadline)
	}
	return merged, func() {}
}

type mergedContext struct {
	context.Context
	own context.Context
}

func (c mergedContext) Value(key any) any {
	if value := c.Context.Value(key); value != nil {
		return value
	}
	return c.own.Value(key)
}
