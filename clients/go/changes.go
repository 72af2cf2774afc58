package leasehold

import "sync"

// changes counts the writes of a term that may still take effect. Unlike a WaitGroup, it can be
// waited for while more begin.
type changes struct {
	mu    sync.Mutex
	count int
	none  chan struct{} // closed when count falls to zero
}

// beginIf holds the lock through the check, so a change that passed is seen by any later wait.
func (c *changes) beginIf(check func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := check(); err != nil {
		return err
	}
	if c.count++; c.count == 1 {
		c.none = make(chan struct{})
	}
	return nil
}

func (c *changes) finish() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.count--; c.count == 0 {
		close(c.none)
	}
}

// over returns a channel that is closed as soon as none is under way.
func (c *changes) over() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.none == nil {
		c.none = make(chan struct{})
		close(c.none)
	}
	return c.none
}
