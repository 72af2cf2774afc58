package leaderelection

import (
	"context"
	"net/http"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"

	leasehold "leasehold/clients/go"
)

// TermConfig returns a copy of config whose clients can write only during one term, even with
// context.TODO(). term is the context given to OnStartedLeading, or to the function of
// [leasehold.Run].
func TermConfig(term context.Context, config *rest.Config) *rest.Config {
	bound := rest.CopyConfig(config)
	bind := func(rt http.RoundTripper) http.RoundTripper { return leasehold.TermTransport(term, rt) }
	// First, so that no other wrapper hides the connection of an exec.
	bound.WrapTransport = transport.Wrappers(bind, config.WrapTransport)
	return bound
}

// whileLeading is the gate of a term of client-go's own election.
type whileLeading struct{ term context.Context }

func (g whileLeading) RequireLeader(context.Context) error { return g.term.Err() }

func withGatedTerm(config LeaderElectionConfig) LeaderElectionConfig {
	if started := config.Callbacks.OnStartedLeading; started != nil {
		config.Callbacks.OnStartedLeading = func(term context.Context) {
			started(leasehold.WithGate(term, whileLeading{term}))
		}
	}
	return config
}
