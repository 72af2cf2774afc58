//go:build !linux

package leasehold

import "context"

// The sidecar runs only on Linux. Elsewhere this package serves tests against the fake.

func bootNow() bootTime { return bootTime(awake()) }

func sleepUntil(ctx context.Context, t bootTime) { sleep(ctx, t.left()) }
