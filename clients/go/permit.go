package leasehold

import "context"

// Do makes a change that doesn't go through a transport, such as a packet-filter rule, if the gate
// of ctx permits it. Run doesn't confirm a stop until change has returned, so unlike a check with
// [RequireLeader] it leaves no moment in which the Lease can be released first.
func Do(ctx context.Context, change func() error) error {
	p, err := admit(ctx, gateOf(ctx))
	if err != nil {
		return err
	}
	defer p.done()
	return change()
}

// A permit is for one change. Gates from outside this package give it no grant and never revoke it.
type permit struct {
	grant   *grant          // the change is cut off when this runs out
	revoked context.Context // ends when the gate begins to refuse
	done    func()          // to be called once, when the change can no longer take effect
}

func admit(ctx context.Context, gate Gate) (permit, error) {
	switch gate := gate.(type) {
	case *term:
		return gate.admit()
	case *cleanupGate:
		return gate.admit(ctx)
	case *Client:
		return gate.admit(ctx)
	}
	return permit{done: func() {}}, asNotLeader(gate.RequireLeader(ctx))
}
