package controllerruntime_test

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	leasehold "leasehold/clients/go"
	"leasehold/clients/go/controllerruntime"
	"leasehold/clients/go/internal/testbed"
	"leasehold/clients/go/leaseholdtest"
)

func init() { ctrl.SetLogger(logr.Discard()) }

// A pod is a manager that watches the namespace named after the bed's Lease. It fails the test if
// it logs an error.
type pod struct {
	manager.Manager
	*testbed.Bed
	calls  chan call
	stop   context.CancelFunc
	exited chan error
}

// A call is a reconcile, which returns what the test sends it.
type call struct {
	ctx    context.Context
	name   string
	result chan error
}

func newBed(t *testing.T) *testbed.Bed {
	bed := testbed.New(t)
	bed.OwnNamespace()
	return bed
}

func newPod(bed *testbed.Bed, sidecar leasehold.Options, options ctrl.Options, extras ...controllerruntime.Option) *pod {
	var loggedError atomic.Value
	bed.T.Cleanup(func() {
		if line := loggedError.Load(); line != nil {
			bed.T.Errorf("logged: %s", line)
		}
	})
	options.Logger = funcr.NewJSON(func(line string) {
		if !strings.Contains(line, `"level"`) {
			loggedError.Store(line)
		}
	}, funcr.Options{})
	yes := true
	options.Controller = config.Controller{SkipNameValidation: &yes}
	options.Metrics = metricsserver.Options{BindAddress: "0"}
	options.Cache = cache.Options{DefaultNamespaces: map[string]cache.Config{bed.Lease: {}}}
	api := &rest.Config{Host: bed.Server, BearerToken: bed.Token}
	api.CAFile = filepath.Join(bed.Dir, "ca.crt")
	mgr, err := controllerruntime.NewManager(api, options, append(extras, controllerruntime.WithSidecar(sidecar))...)
	testbed.Must(bed.T, err)
	return &pod{Manager: mgr, Bed: bed, calls: make(chan call, 100), exited: make(chan error, 1)}
}

func fakePod(t *testing.T, options ctrl.Options, extras ...controllerruntime.Option) (*leaseholdtest.Sidecar, *pod) {
	bed := newBed(t)
	fake := leaseholdtest.New(t)
	return fake, newPod(bed, leasehold.Options{URL: fake.URL}, options, extras...)
}

// start adds a controller of ConfigMaps, and starts the manager.
func (p *pod) start() *pod {
	over := testbed.Context(p.T)
	testbed.Must(p.T, ctrl.NewControllerManagedBy(p).For(&corev1.ConfigMap{}).Complete(
		reconcile.Func(func(ctx context.Context, request ctrl.Request) (_ ctrl.Result, err error) {
			c := call{ctx, request.Name, make(chan error, 1)}
			p.calls <- c
			select {
			case err = <-c.result:
			case <-over.Done():
			}
			return ctrl.Result{}, err
		})))
	var ctx context.Context
	ctx, p.stop = context.WithCancel(over)
	go func() { p.exited <- p.Start(ctx) }()
	return p
}

func (p *pod) configMaps() string { return "/api/v1/namespaces/" + p.Lease + "/configmaps" }

func (p *pod) create(name string) {
	p.Do(http.MethodPost, p.configMaps(), `{"metadata":{"name":"`+name+`"}}`)
}

func (p *pod) write(ctx context.Context) error {
	return p.GetClient().Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: p.Lease, GenerateName: "x"}})
}

func (p *pod) nextCall(want string) call {
	p.T.Helper()
	c := testbed.Receive(p.T, p.calls, "a reconcile of "+want)
	if c.name != want {
		p.T.Fatalf("reconciled %s, want %s", c.name, want)
	}
	return c
}

func (p *pod) isIdle() bool { return len(p.calls) == 0 }

func wantRefusal(t *testing.T, err error) {
	t.Helper()
	if !errors.Is(err, leasehold.ErrNotLeader) {
		t.Fatalf("got %v, want ErrNotLeader", err)
	}
}

func TestTheStopIsConfirmedWhenTheLastReconcileHasReturned(t *testing.T) {
	for _, cause := range []string{"handover", "shutdown"} {
		t.Run(cause, func(t *testing.T) {
			bed := newBed(t)
			options := ctrl.Options{LeaderElection: true, LeaderElectionID: bed.Lease}
			a := newPod(bed, bed.Sidecar("a").Options, options).start()
			a.create("x")
			last := a.nextCall("x")
			testbed.Receive(t, a.Elected(), "Elected")
			testbed.Must(t, a.write(last.ctx))
			if token, _ := leasehold.Token(last.ctx); token == 0 || controller.ReconcileIDFromContext(last.ctx) == "" {
				t.Fatal("the context lacks the term's values or the reconcile's")
			}
			follower := bed.Sidecar("b")
			b := newPod(bed, follower.Options, options).start()
			follower.WaitForState("candidate")

			if cause == "handover" {
				bed.HandOver("b")
			} else {
				a.stop()
			}
			testbed.Receive(t, last.ctx.Done(), "the reconcile's context to end")
			refusal := a.write(context.WithoutCancel(last.ctx))
			wantRefusal(t, refusal)
			testbed.Throughout(t, 500*time.Millisecond, "b waits", func() bool { return b.isIdle() && bed.Holder() == "a" })
			last.result <- refusal
			b.nextCall("x")
			a.stop()
			testbed.Must(t, testbed.Receive(t, a.exited, "Start to return"))
		})
	}
}

func TestALaterTermMissesNothing(t *testing.T) {
	fake, p := fakePod(t, ctrl.Options{})
	p.start().create("deleted")
	fake.Grant()
	p.nextCall("deleted").result <- nil
	p.create("interrupted")
	interrupted := p.nextCall("interrupted")
	context.AfterFunc(interrupted.ctx, func() { interrupted.result <- nil })
	fake.Revoke(leasehold.RenewFailed)

	p.Do(http.MethodDelete, p.configMaps()+"/deleted", "")
	p.create("created")
	testbed.Throughout(t, 500*time.Millisecond, "nothing is reconciled", p.isIdle)
	token := fake.Grant()
	for _, name := range []string{"interrupted", "deleted", "created"} {
		c := p.nextCall(name)
		if got, _ := leasehold.Token(c.ctx); got != token || c.ctx.Err() != nil {
			t.Fatalf("%s was reconciled in term %d", name, got)
		}
		c.result <- nil
	}
	wantRefusal(t, p.write(context.WithoutCancel(interrupted.ctx)))
}

func TestAReconcileThatIgnoresALossEndsTheManager(t *testing.T) {
	bed := newBed(t)
	graceful := time.Hour
	p := newPod(bed, bed.Sidecar("a").Options, ctrl.Options{GracefulShutdownTimeout: &graceful}).start()
	p.create("x")
	p.nextCall("x")
	bed.Do(http.MethodDelete, bed.LeasePath(), "")
	if err := testbed.Receive(t, p.exited, "Start to return"); !errors.Is(err, leasehold.LeaseLost) {
		t.Fatalf("got %v", err)
	}
}

type onEveryPod struct{ manager.RunnableFunc }

func (onEveryPod) NeedLeaderElection() bool { return false }

func TestAFollowerWritesOnlyForWhatRunsOnEveryPod(t *testing.T) {
	certified := httptest.NewTLSServer(nil) // for its certificate
	certified.Close()
	address := testbed.FreeAddress(t)
	host, portText, _ := net.SplitHostPort(address)
	port, _ := strconv.Atoi(portText)
	_, p := fakePod(t, ctrl.Options{WebhookServer: webhook.NewServer(webhook.Options{Host: host, Port: port,
		TLSOpts: []func(*tls.Config){func(config *tls.Config) {
			config.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return &certified.TLS.Certificates[0], nil }
		}},
	})})
	testbed.Must(t, p.write(context.TODO()))

	hook, runnable, mapper := make(chan error, 1), make(chan error, 1), make(chan error, 1)
	p.GetWebhookServer().Register("/hook", http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { hook <- p.write(r.Context()) }))
	testbed.Must(t, p.Add(onEveryPod{func(ctx context.Context) error { runnable <- p.write(ctx); return nil }}))
	testbed.Must(t, ctrl.NewControllerManagedBy(p).Named("mapper").Watches(&corev1.ConfigMap{},
		handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, _ client.Object) []ctrl.Request {
			mapper <- p.write(ctx)
			return nil
		})).Complete(reconcile.Func(nil)))
	p.start().create("x")

	testbed.Must(t, testbed.Receive(t, runnable, "the runnable"))
	wantRefusal(t, testbed.Receive(t, mapper, "the event handler"))
	wantRefusal(t, p.write(context.TODO()))
	caller := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}}
	testbed.Eventually(t, "the webhook", func() bool { _, err := caller.Head("https://" + address + "/hook"); return err == nil })
	testbed.Must(t, <-hook)

	object := &corev1.ConfigMap{}
	testbed.Must(t, p.GetClient().Get(context.TODO(), client.ObjectKey{Namespace: p.Lease, Name: "x"}, object))
	p.GetEventRecorderFor("test").Event(object, corev1.EventTypeNormal, "Admitted", "by a follower")
	testbed.Eventually(t, "the Event", func() bool {
		return strings.Contains(string(p.Do(http.MethodGet, "/api/v1/namespaces/"+p.Lease+"/events", "")), "by a follower")
	})
	select {
	case <-p.Elected():
		t.Fatal("a follower was elected")
	default:
	}
}

func TestALeadersRunnableStartsInEachTermAndIsWaitedFor(t *testing.T) {
	fake, p := fakePod(t, ctrl.Options{})
	tokens, finished := make(chan int64, 1), make(chan error, 1)
	testbed.Must(t, p.Add(manager.RunnableFunc(func(ctx context.Context) error {
		token, _ := leasehold.Token(ctx)
		tokens <- token
		<-ctx.Done()
		time.Sleep(100 * time.Millisecond)
		cleanup, cancel := leasehold.Cleanup(ctx)
		defer cancel()
		finished <- p.write(cleanup)
		return ctx.Err()
	})))
	p.start()
	testbed.Eventually(t, "the campaign", fake.Campaigning)
	for range 3 {
		if granted := fake.Grant(); testbed.Receive(t, tokens, "the runnable") != granted {
			t.Fatal("the wrong term")
		}
		if fake.Revoke(leasehold.Handover); len(finished) == 0 {
			t.Fatal("the stop was confirmed while it ran")
		}
		testbed.Must(t, <-finished)
	}
}

func TestALeadersServerEndsTheManagerWithItsTerm(t *testing.T) {
	fake, p := fakePod(t, ctrl.Options{})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testbed.Must(t, err)
	testbed.Must(t, p.Add(&manager.Server{Name: "leader", Server: &http.Server{}, Listener: listener, OnlyServeWhenLeader: true}))
	p.start()
	fake.Grant()
	_, err = http.Head("http://" + listener.Addr().String())
	testbed.Must(t, err)
	fake.Revoke(leasehold.Handover)
	if err := testbed.Receive(t, p.exited, "Start to return"); !errors.Is(err, leasehold.Handover) {
		t.Fatalf("got %v", err)
	}
}

func TestAControllerOfAnotherRequestTypeMustBeDeclared(t *testing.T) {
	fake, declared := fakePod(t, ctrl.Options{}, controllerruntime.WithRequest[string]())
	names := make(chan string, 1)
	build := func(p *pod) error {
		return builder.TypedControllerManagedBy[string](p).Named("typed").Watches(&corev1.ConfigMap{},
			handler.TypedEnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []string {
				return []string{object.GetName()}
			})).Complete(reconcile.TypedFunc[string](func(_ context.Context, name string) (ctrl.Result, error) {
			names <- name
			return ctrl.Result{}, nil
		}))
	}
	undeclared := newPod(declared.Bed, leasehold.Options{URL: fake.URL}, ctrl.Options{})
	if err := build(undeclared); err == nil || !strings.Contains(err.Error(), "WithRequest") {
		t.Fatalf("got %v", err)
	}
	testbed.Must(t, build(declared))
	declared.start().create("x")
	testbed.Throughout(t, 500*time.Millisecond, "nothing is reconciled", func() bool { return len(names) == 0 })
	fake.Grant()
	testbed.Receive(t, names, "a reconcile")
}

func TestAnotherLeaseThanTheSidecarsIsNamed(t *testing.T) {
	bed := newBed(t)
	p := newPod(bed, bed.Sidecar("a").Options, ctrl.Options{LeaderElection: true, LeaderElectionID: "other"})
	if err := p.Start(testbed.Context(t)); err == nil || !strings.Contains(err.Error(), `"other"`) {
		t.Fatalf("got %v", err)
	}
}
