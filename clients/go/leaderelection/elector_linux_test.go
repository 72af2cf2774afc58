package leaderelection_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	leasehold "leasehold/clients/go"
	"leasehold/clients/go/internal/testbed"
	"leasehold/clients/go/leaderelection"
)

func adminConfig(bed *testbed.Bed) *rest.Config {
	tls := rest.TLSClientConfig{CAFile: filepath.Join(bed.Dir, "ca.crt")}
	return &rest.Config{Host: bed.Server, BearerToken: bed.Token, TLSClientConfig: tls}
}

// A candidate's callbacks report that they were called, and return only when the test lets them.
type candidate struct {
	*leaderelection.LeaderElector
	t                         *testing.T
	terms                     chan context.Context
	leaders                   chan string
	stopped                   chan struct{}
	finishStarted, finishStop context.CancelFunc
	cancel                    context.CancelFunc
	returned                  chan any // what Run panicked with
}

func run(bed *testbed.Bed, identity string, options leasehold.Options, edits ...func(*leaderelection.LeaderElectionConfig)) *candidate {
	c := &candidate{
		t: bed.T, terms: make(chan context.Context, 1), leaders: make(chan string, 10),
		stopped: make(chan struct{}, 1), returned: make(chan any, 1),
	}
	var started, stop, ctx context.Context
	started, c.finishStarted = context.WithCancel(testbed.Context(bed.T))
	stop, c.finishStop = context.WithCancel(testbed.Context(bed.T))
	ctx, c.cancel = context.WithCancel(testbed.Context(bed.T))
	config := leaderelection.LeaderElectionConfig{
		Lock: &resourcelock.LeaseLock{
			LeaseMeta:  metav1.ObjectMeta{Namespace: bed.Namespace, Name: bed.Lease},
			Client:     kubernetes.NewForConfigOrDie(adminConfig(bed)).CoordinationV1(),
			LockConfig: resourcelock.ResourceLockConfig{Identity: identity},
		},
		LeaseDuration: time.Minute, RenewDeadline: 45 * time.Second, RetryPeriod: 200 * time.Millisecond,
		ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(term context.Context) { c.terms <- term; <-started.Done() },
			OnStoppedLeading: func() { c.stopped <- struct{}{}; <-stop.Done() },
			OnNewLeader:      func(identity string) { c.leaders <- identity },
		},
	}
	for _, edit := range edits {
		edit(&config)
	}
	var err error
	c.LeaderElector, err = leaderelection.NewWithOptions(config, options)
	testbed.Must(bed.T, err)
	go func() {
		defer func() { c.returned <- recover() }()
		c.Run(ctx)
	}()
	return c
}

func (c *candidate) nextTerm() context.Context {
	c.t.Helper()
	return testbed.Receive(c.t, c.terms, "OnStartedLeading")
}

func (c *candidate) wantNewLeader(want string) {
	c.t.Helper()
	if got := testbed.Receive(c.t, c.leaders, "OnNewLeader"); got != want {
		c.t.Fatalf("OnNewLeader(%q), want %q", got, want)
	}
}

func (c *candidate) wantReturn() {
	c.t.Helper()
	if panicked := testbed.Receive(c.t, c.returned, "Run to return"); panicked != nil {
		c.t.Fatal(panicked)
	}
}

func (c *candidate) waits() bool { return len(c.terms) == 0 }

// pair returns a leader and a follower.
func pair(bed *testbed.Bed, edits ...func(*leaderelection.LeaderElectionConfig)) (a, b *candidate, term context.Context) {
	a = run(bed, "lock-a", bed.Sidecar("a").Options, edits...)
	term = a.nextTerm()
	b = run(bed, "lock-b", bed.Sidecar("b").Options)
	b.wantNewLeader("a")
	return a, b, term
}

func create(bed *testbed.Bed, config *rest.Config) error {
	object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{GenerateName: "written-"}}
	_, err := kubernetes.NewForConfigOrDie(config).CoreV1().ConfigMaps(bed.Namespace).Create(context.TODO(), object, metav1.CreateOptions{})
	return err
}

func wantRefusal(t *testing.T, err error) {
	t.Helper()
	if !errors.Is(err, leasehold.ErrNotLeader) {
		t.Fatalf("got %v, want ErrNotLeader", err)
	}
}

func TestOnStoppedLeadingFinishesBeforeTheRelease(t *testing.T) {
	bed := testbed.New(t)
	a, b, term := pair(bed)
	a.finishStarted()
	a.wantNewLeader("lock-a")
	testbed.Throughout(t, 300*time.Millisecond, "a leads though OnStartedLeading has returned", func() bool {
		return a.IsLeader() && a.GetLeader() == "lock-a" && !b.IsLeader() && b.GetLeader() == "a"
	})

	a.cancel()
	testbed.Receive(t, a.stopped, "OnStoppedLeading")
	cleanup, cancel := leasehold.Cleanup(term)
	defer cancel()
	testbed.Must(t, create(bed, leaderelection.TermConfig(cleanup, adminConfig(bed))))
	testbed.Throughout(t, 500*time.Millisecond, "b waits", func() bool { return b.waits() && !a.IsLeader() })
	a.finishStop()
	b.nextTerm()
	b.wantNewLeader("lock-b")
	a.wantReturn()
}

func TestRunReturnsWhileOnStartedLeadingKeepsTheLease(t *testing.T) {
	bed := testbed.New(t)
	a, b, _ := pair(bed)
	a.finishStop()
	bed.HandOver("b")
	a.wantReturn()
	testbed.Throughout(t, 300*time.Millisecond, "b waits", b.waits)
	a.finishStarted()
	b.nextTerm()
}

func TestWithoutReleaseOnCancelTheLeaseIsKeptForItsDuration(t *testing.T) {
	a, b, _ := pair(testbed.New(t), func(config *leaderelection.LeaderElectionConfig) {
		config.ReleaseOnCancel, config.LeaseDuration, config.RenewDeadline = false, 2*time.Second, time.Second
	})
	a.finishStarted()
	a.finishStop()
	cancelled := time.Now()
	a.cancel()
	a.wantReturn()
	if b.nextTerm(); time.Since(cancelled) < 2*time.Second {
		t.Fatal("it was released early")
	}
}

func TestAFollowerThatGivesUpCallsOnStoppedLeading(t *testing.T) {
	_, b, _ := pair(testbed.New(t))
	b.finishStop()
	b.cancel()
	b.wantReturn()
	if len(b.stopped) != 1 || !b.waits() {
		t.Fatal("the wrong callbacks were called")
	}
}

func TestATermsClientIsRefusedInTheNextTerm(t *testing.T) {
	for _, election := range []string{"the sidecar's", "client-go's"} {
		t.Run(election, func(t *testing.T) {
			bed := testbed.New(t)
			var options leasehold.Options
			if election == "the sidecar's" {
				options = bed.Sidecar("a").Options
			}
			first := run(bed, "a", options)
			old := leaderelection.TermConfig(first.nextTerm(), adminConfig(bed))
			testbed.Must(t, create(bed, old))
			if holder := bed.Holder(); holder != "a" || !first.IsLeader() {
				t.Fatalf("%q holds the Lease", holder)
			}
			first.finishStarted()
			first.finishStop()
			first.cancel()
			first.wantReturn()

			term := run(bed, "a", options).nextTerm()
			testbed.Must(t, create(bed, leaderelection.TermConfig(term, adminConfig(bed))))
			wantRefusal(t, create(bed, old))
		})
	}
}

func TestALockOnAnotherLeaseIsNamed(t *testing.T) {
	bed := testbed.New(t)
	c := run(bed, "a", bed.Sidecar("a").Options, func(config *leaderelection.LeaderElectionConfig) {
		config.Lock.(*resourcelock.LeaseLock).LeaseMeta.Name = "other"
	})
	if got := fmt.Sprint(testbed.Receive(t, c.returned, "a panic")); !strings.Contains(got, "/other") || !c.waits() {
		t.Fatalf("got %s", got)
	}
}

func TestABadConfigIsRefusedAsByClientGo(t *testing.T) {
	t.Setenv("LEASEHOLD_URL", "unix:/nowhere")
	_, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{})
	if err == nil || !strings.Contains(err.Error(), "leaseDuration") {
		t.Fatalf("got %v", err)
	}
}

func TestOnStoppedLeadingComesAfterTheChangesUnderWay(t *testing.T) {
	bed := testbed.New(t)
	c := run(bed, "a", bed.Sidecar("a").Options)
	testbed.Must(t, leasehold.Do(c.nextTerm(), func() error {
		c.cancel()
		testbed.Throughout(t, 200*time.Millisecond, "OnStoppedLeading waits", func() bool { return len(c.stopped) == 0 })
		return nil
	}))
	testbed.Receive(t, c.stopped, "OnStoppedLeading")
}
