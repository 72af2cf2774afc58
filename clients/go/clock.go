package leasehold

import (
	"context"
	"time"
)

// bootTime is an instant on the sidecar's clock, which runs on while the machine is suspended.
// Go's own monotonic clock and timers don't.
type bootTime time.Duration

func (t bootTime) add(d time.Duration) bootTime { return t + bootTime(d) }
func (t bootTime) left() time.Duration          { return time.Duration(t - bootNow()) }

var processStart = time.Now()

// awake is Go's monotonic clock, which is ten times cheaper to read than bootNow.
func awake() time.Duration { return time.Since(processStart) }

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
