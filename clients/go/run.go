package leasehold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"
)

const (
	firstRetryDelay = 10 * time.Millisecond
	lastRetryDelay  = 500 * time.Millisecond
	// How long the stream gets to show the effect of a confirmation or of a grant's end.
	streamPatience = time.Second
)

// Run is [Client.Run] on the sidecar that the environment names. While it runs it is the default
// gate, unless one has been set.
func Run(ctx context.Context, lead func(term context.Context) error) error {
	client, err := New(Options{})
	if err != nil {
		return err
	}
	var gate Gate = client
	defaultGate.CompareAndSwap(nil, &gate)
	defer defaultGate.CompareAndSwap(&gate, nil)
	return client.Run(ctx, lead)
}

// Run campaigns until ctx ends, and calls lead once for each term, one call at a time. The term's
// context is cancelled when the term ends, with a [Reason] as its cause. lead must return only when
// all of its work has stopped, because Run then lets the sidecar release the Lease.
//
// If lead returns nil early, Run steps down and campaigns again. If it fails, Run withdraws and
// returns the error, unless that only repeats that the term has ended. When ctx ends, Run waits for
// lead, withdraws and returns nil. It outlasts an absent sidecar, but not one that refuses its
// secret or its options.
func (c *Client) Run(ctx context.Context, lead func(term context.Context) error) error {
	switch {
	case c == nil || c.transport == nil:
		return fmt.Errorf("leasehold: %w", errUnmade)
	case lead == nil:
		return errors.New("leasehold: Run needs a function")
	case !c.running.CompareAndSwap(false, true):
		return errors.New("leasehold: Run is already running on this Client")
	}
	defer c.running.Store(false)
	defer c.transport.CloseIdleConnections()

	// Our confirmations can release the Lease, so writes that /fence permitted must be over first.
	c.fenced.Lock()
	c.campaigned.Store(true)
	c.fenced.Unlock()

	if ctx.Err() != nil {
		return nil
	}
	campaign := campaign{client: c, ctx: ctx, lead: lead, line: c.attach(0), finished: make(chan error)}
	return campaign.run()
}

// A campaign is the state of one Run. Its one rule: confirm a stop, or close a lifeline, only while
// term is nil.
type campaign struct {
	client *Client
	ctx    context.Context
	lead   func(context.Context) error

	line       *lifeline
	broken     []*lifeline // kept open until the term that they covered has finished
	attached   bool        // line has been accepted, so the stop is ours to confirm
	latest     report
	retryDelay time.Duration
	complaint  string // the last error logged

	term     *term           // from its start until nothing of it runs
	ending   <-chan struct{} // the term's Done, until we have acted on it
	finished chan error
	failure  error

	told        int64 // the last token on the stream
	spent       int64 // the last token run or confirmed; the stream may lag and still show it
	unconfirmed bool  // told has not been confirmed
	lapsed      bool  // the last term ran out by our clock
	patience    <-chan time.Time
}

func (c *campaign) run() error {
	for {
		var cancelled <-chan struct{}
		if c.term == nil {
			for _, line := range c.broken {
				line.close()
			}
			c.broken = nil
			if c.ctx.Err() != nil || c.failure != nil {
				c.withdraw()
				return c.failure
			}
			c.act()
		}
		if c.term == nil {
			cancelled = c.ctx.Done()
		}
		select {
		case r := <-c.line.reports:
			c.observe(r)
		case <-c.ending:
			c.ending = nil
			// If our timer ended it, the sidecar's is about to, and will record the true reason.
			if context.Cause(c.term) != RenewFailed {
				c.announceStop()
			}
		case err := <-c.finished:
			c.finish(err)
		case <-c.patience:
			c.patience = nil
		case <-cancelled:
		}
	}
}

// act takes the next step while nothing runs.
func (c *campaign) act() {
	leader := c.latest.Leader
	// With --ha-mode disabled every term has token 0.
	fresh := leader && (c.latest.Token != c.spent || c.latest.Token == 0)
	switch {
	case fresh && c.latest.grantEnd.left() > 0:
		c.begin()
	case c.patience != nil && !fresh && (leader || !c.unconfirmed):
	case fresh, leader && c.lapsed:
		// The sidecar leads and we have no grant. Every grant on a stream is short by the time that
		// its request took to be read, so start a new one.
		c.reattach()
	case leader, c.latest.State == "draining":
		// A candidate has nothing to release, and a stop would only delay regaining the Lease.
		c.confirm()
	}
}

func (c *campaign) observe(r report) {
	if r.err != nil {
		c.lose(r.err)
		return
	}
	c.attached, c.latest, c.retryDelay, c.complaint = true, r, 0, ""
	if r.Leader && r.Token != c.told {
		c.told, c.unconfirmed = r.Token, true
	}
	if onStatus := c.client.options.OnStatus; onStatus != nil {
		onStatus(r.Status)
	}
	if err := c.client.checkLease(r.Lease); err != nil {
		c.failure = err
		r = report{} // and its grants are not for us
	}
	switch {
	case c.term == nil:
	case r.Leader && r.Token == c.term.token:
		c.term.renew(r.grantEnd)
		c.announceStop()
	case r.Leader || r.Reason == "":
		c.term.lose(LeaseLost)
	case r.holdEnd.left() > 0:
		c.term.hold.extend(r.holdEnd)
		c.term.end(Reason(r.Reason))
	default:
		c.term.lose(Reason(r.Reason))
	}
}

// announceStop has the sidecar show "draining" if it still shows a term that has ended here. A
// failure costs only that, and a sidecar without the route answers 404.
func (c *campaign) announceStop() {
	if c.term.Err() != nil && c.latest.Leader && c.latest.Token == c.term.token {
		_, _ = c.client.call(context.Background(), http.MethodPost, fmt.Sprintf("/drain?token=%d", c.term.token))
	}
}

func (c *campaign) begin() {
	c.term = c.client.newTerm(c.ctx, c.latest.Token, c.latest.grantEnd)
	c.spent, c.patience, c.ending = c.term.token, nil, c.term.Done()
	c.client.term.Store(c.term)
	go c.term.run(c.lead, c.finished)
}

func (c *campaign) finish(err error) {
	c.failure = cmp.Or(err, c.failure)
	c.lapsed = context.Cause(c.term) == RenewFailed
	if c.lapsed {
		// Our timer runs just ahead of the sidecar's. Let it record the true reason first.
		c.patience = time.After(streamPatience)
	}
	if c.term.token == 0 {
		c.latest = report{} // await the next event, or a function that returns at once would spin
	}
	c.term, c.ending = nil, nil
}

func (c *campaign) confirm() {
	c.spent, c.unconfirmed = c.told, false
	if c.stop(true) != nil {
		c.reattach()
	}
	c.patience = time.After(streamPatience)
}

// stop names the last token, so that a request that arrives late can't end a later term.
func (c *campaign) stop(rejoin bool) error {
	target := fmt.Sprintf("/stop?token=%d&rejoin=%t", c.told, rejoin)
	_, err := c.client.call(context.Background(), http.MethodPost, target)
	return err
}

func (c *campaign) withdraw() {
	defer c.line.close() // which confirms the stop too, should the request fail
	if !c.attached {
		return
	}
	var refused *refusal
	for errors.As(c.stop(false), &refused) && refused.Code == "stale_token" && c.awaitLaterToken() {
	}
}

func (c *campaign) awaitLaterToken() bool {
	timeout := time.After(streamPatience)
	for {
		select {
		case r := <-c.line.reports:
			if r.err != nil {
				return false
			}
			if r.Leader && r.Token != c.told {
				c.told = r.Token
				return true
			}
		case <-timeout:
			return false
		}
	}
}

// reattach confirms by closing the lifeline, which needs no answer and names no token.
func (c *campaign) reattach() {
	c.line.close()
	c.replaceLine()
}

// lose ends the term at once, since the sidecar may have taken the break for a confirmation. It
// attaches again without waiting for the term, so that a restarted sidecar waits for it too.
func (c *campaign) lose(err error) {
	if c.term != nil {
		c.term.lose(SidecarLost)
	}
	var refused *refusal
	if errors.As(err, &refused) && refused.isLasting() {
		if c.failure == nil {
			c.failure = fmt.Errorf("leasehold: %w", err)
		}
	} else if err.Error() != c.complaint {
		c.complaint = err.Error()
		c.client.options.Logger.Warn("leasehold: not attached to the sidecar; trying again", "error", err)
	}
	c.broken = append(c.broken, c.line)
	c.replaceLine()
}

func (c *campaign) replaceLine() {
	c.retryDelay = min(max(2*c.retryDelay, firstRetryDelay), lastRetryDelay)
	c.line = c.client.attach(c.retryDelay)
	c.attached, c.latest, c.unconfirmed = false, report{}, false
}

func (r *refusal) isLasting() bool {
	return r.status < http.StatusInternalServerError &&
		r.status != http.StatusConflict && r.status != http.StatusRequestTimeout
}
