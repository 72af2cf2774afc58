package controllerruntime

import (
	"context"
	"net/http"
	"regexp"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	leasehold "leasehold/clients/go"
)

// A write through the manager needs the gate of its context. Reconciles have their term's, and what
// runs on every pod has one that always permits. A context with neither needs some term.

var eventsPath = regexp.MustCompile(`/(api|apis/events\.k8s\.io)/v1/namespaces/[^/]+/events(/[^/]+)?$`)

func (m *electedManager) gated(config *rest.Config) *rest.Config {
	gated := rest.CopyConfig(config)
	gated.WrapTransport = transport.Wrappers(func(rt http.RoundTripper) http.RoundTripper {
		return managerTransport{manager: m, gated: leasehold.Transport(rt)}
	}, config.WrapTransport)
	return gated
}

type managerTransport struct {
	manager *electedManager
	gated   http.RoundTripper
}

// WrappedRoundTripper lets client-go reach the transport underneath.
func (t managerTransport) WrappedRoundTripper() http.RoundTripper { return t.gated }

func (t managerTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	var gate leasehold.Gate = t.manager.client
	if isSetUp := !t.manager.started.Load(); isSetUp || recordsEvent(request) || t.manager.inWebhook(request.Context()) {
		gate = leasehold.AlwaysLeader()
	}
	return t.gated.RoundTrip(request.WithContext(leasehold.WithDefaultGate(request.Context(), gate)))
}

// Recorders send Events later and with no context, also for webhooks.
func recordsEvent(request *http.Request) bool {
	return request.Method != http.MethodDelete && eventsPath.MatchString(request.URL.Path)
}

func (m *electedManager) inWebhook(ctx context.Context) bool {
	server, ok := ctx.Value(http.ServerContextKey).(*http.Server)
	return ok && server.Handler == http.Handler(m.webhooks.WebhookMux())
}

// permitting lets runnables write on every pod, unless [electedManager.Add] gives them another gate.
func permitting(base manager.BaseContextFunc) manager.BaseContextFunc {
	if base == nil {
		base = context.Background
	}
	return func() context.Context { return leasehold.WithGate(base(), leasehold.AlwaysLeader()) }
}
