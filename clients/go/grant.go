package leasehold

import (
	"context"
	"fmt"
	"sync/atomic"
)

var errGrantOver = fmt.Errorf("%w: the grant ran out", ErrNotLeader)

// A grant is the time for which nobody else can lead. Renewals extend it until it runs out, and
// never afterwards.
type grant struct {
	over     context.Context // done when the grant has run out or been given up
	giveUp   context.CancelFunc
	end      atomic.Int64 // a bootTime
	awakeEnd atomic.Int64 // the same instant by awake(), unless the machine is suspended first
}

func newGrant(within context.Context, end bootTime) *grant {
	g := &grant{}
	g.over, g.giveUp = context.WithCancel(within)
	g.setEnd(end)
	go func() {
		for g.live() {
			sleepUntil(g.over, g.endTime())
		}
		g.giveUp()
	}()
	return g
}

func (g *grant) extend(end bootTime) {
	if !g.live() {
		g.giveUp()
	} else if end > g.endTime() {
		g.setEnd(end)
	}
}

func (g *grant) setEnd(end bootTime) {
	now := awake() // first, so that a pause between the two clocks shortens the grant
	g.end.Store(int64(end))
	g.awakeEnd.Store(int64(now + end.left()))
}

func (g *grant) endTime() bootTime { return bootTime(g.end.Load()) }

// live is exact, and costs a system call.
func (g *grant) live() bool { return g.over.Err() == nil && g.endTime().left() > 0 }

// liveUnlessSuspended leaves a suspend to the timer, which fires as the machine wakes.
func (g *grant) liveUnlessSuspended() bool { return int64(awake()) < g.awakeEnd.Load() }
