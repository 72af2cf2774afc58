package leasehold_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	leasehold "leasehold/clients/go"
	"leasehold/clients/go/internal/testbed"
)

// pair starts a leading app on sidecar a, and a waiting one on sidecar b.
func pair(bed *testbed.Bed, settings ...string) (sidecar *testbed.Sidecar, a, b *app, term context.Context) {
	sidecar = bed.Sidecar("a", settings...)
	a = startApp(bed.T, sidecar.Client())
	term = a.nextTerm()
	return sidecar, a, waitingApp(bed, settings...), term
}

func waitingApp(bed *testbed.Bed, settings ...string) *app {
	sidecar := bed.Sidecar("b", settings...)
	b := startApp(bed.T, sidecar.Client())
	sidecar.WaitForState("candidate")
	return b
}

// What Run shares with every other client is tested by the scripts in tests/protocol.

func TestAnEarlierTermsContextPermitsNothing(t *testing.T) {
	a := startApp(t, testbed.New(t).Sidecar("a").Client())
	term := a.nextTerm()
	a.result <- nil
	a.nextTerm()
	testbed.Must(t, a.client.RequireLeader(context.Background()))
	wantRefusal(t, a.client.RequireLeader(context.WithoutCancel(term)))
}

func TestATermThatNeverRanIsConfirmedToo(t *testing.T) {
	bed := testbed.New(t)
	sidecar := bed.Sidecar("a", "LEASEHOLD_STATE_DIR="+t.TempDir())
	a := startApp(t, sidecar.Client())
	a.nextTerm()
	b := waitingApp(bed)
	sidecar.Kill()
	sidecar.Start()
	sidecar.WaitForState("leader")
	bed.HandOver("b")
	sidecar.WaitForState("draining")

	a.result <- nil
	testbed.Eventually(t, "b to lead", func() bool {
		// If the stream has yet to show the drain, the grant still stands and Run takes the term up.
		if !a.hasNoNewTerm() {
			wantEnd(t, a.nextTerm(), leasehold.Handover)
			a.result <- nil
		}
		return !b.hasNoNewTerm()
	})
}

func TestAFailureWithdrawsAndRunCanBeCalledAgain(t *testing.T) {
	bed := testbed.New(t)
	sidecar := bed.Sidecar("a")
	a := startApp(t, sidecar.Client())
	term := a.nextTerm()
	failure := errors.New("no start")
	a.result <- failure
	if err := a.wait(); !errors.Is(err, failure) {
		t.Fatalf("Run returned %v", err)
	}
	sidecar.WaitForState("stopped")
	if holder := bed.Holder(); holder != "" {
		t.Fatalf("%q holds the Lease", holder)
	}
	wantLater(t, startApp(t, a.client).nextTerm(), term)
}

func TestReturningEarlyStepsDownAndCampaignsAgain(t *testing.T) {
	a := startApp(t, testbed.New(t).Sidecar("a").Client())
	term := a.nextTerm()
	for range 5 {
		a.result <- nil
		wantEnd(t, term, leasehold.Returned)
		next := a.nextTerm()
		wantLater(t, next, term)
		term = next
	}
}

func TestRunRefusesASidecarOfAnotherLease(t *testing.T) {
	bed := testbed.New(t)
	sidecar := bed.Sidecar("a", "LEASEHOLD_CAMPAIGN=auto")
	sidecar.WaitForState("leader")
	sidecar.Options.Lease = "elsewhere/" + bed.Lease
	a := startApp(t, sidecar.Client())
	if err := a.wait(); err == nil || !strings.Contains(err.Error(), bed.Namespace+"/"+bed.Lease) || !a.hasNoNewTerm() {
		t.Fatalf("Run returned %v", err)
	}
}

func TestWithoutHAEveryTermHasTokenZero(t *testing.T) {
	sidecar := testbed.New(t).Sidecar("a", "LEASEHOLD_HA_MODE=disabled", "LEASEHOLD_CAMPAIGN=auto")
	a := startApp(t, sidecar.Client())
	for range 2 {
		term := a.nextTerm()
		if token, ok := leasehold.Token(term); token != 0 || !ok {
			t.Fatalf("the token is %d, %t", token, ok)
		}
		testbed.Must(t, leasehold.RequireLeader(term))
		a.result <- nil
	}
}

func TestWithoutRunTheGateAsksTheSidecar(t *testing.T) {
	bed := testbed.New(t)
	leader := bed.Sidecar("a", "LEASEHOLD_CAMPAIGN=auto")
	leader.WaitForState("leader")
	follower := bed.Sidecar("b", "LEASEHOLD_CAMPAIGN=auto")
	client := leader.Client()
	testbed.Must(t, client.RequireLeader(testbed.Context(t)))
	wantRefusal(t, follower.Client().RequireLeader(testbed.Context(t)))
	leader.Kill()
	wantRefusal(t, client.RequireLeader(testbed.Context(t)))
}

func TestAStopWaitsForAWriteToTheAPIServer(t *testing.T) {
	bed := testbed.New(t)
	_, a, b, term := pair(bed)
	sent, arrive := make(chan struct{}), make(chan struct{})
	var created atomic.Bool
	slow := testbed.RoundTripper(func(request *http.Request) (*http.Response, error) {
		close(sent)
		<-arrive
		response, err := bed.Admin.RoundTrip(request)
		created.Store(err == nil && response.StatusCode == http.StatusCreated)
		return response, err
	})
	create := func() error {
		target := bed.Server + "/api/v1/namespaces/" + bed.Namespace + "/configmaps"
		body := strings.NewReader(`{"metadata":{"generateName":"written-"}}`)
		request, _ := http.NewRequestWithContext(term, http.MethodPost, target, body)
		_, err := leasehold.Transport(slow).RoundTrip(request)
		return err
	}
	result := make(chan error)
	go func() { result <- create() }()
	testbed.Receive(t, sent, "the write")

	bed.HandOver("b")
	wantRefusal(t, testbed.Receive(t, result, "the caller to be let go"))
	wantRefusal(t, create())
	a.result <- nil
	testbed.Throughout(t, time.Second, "b waits", b.hasNoNewTerm)
	close(arrive)
	b.nextTerm()
	if !created.Load() {
		t.Fatal("b leads, and a's write has not been answered")
	}
}

func TestAWriteIsCutOffWhenItsGrantEnds(t *testing.T) {
	for _, campaign := range []string{"manual", "auto"} {
		t.Run(campaign, func(t *testing.T) {
			sidecar := testbed.New(t).Sidecar("a", append(testbed.Fast, "LEASEHOLD_CAMPAIGN="+campaign)...)
			client := sidecar.Client()
			if campaign == "manual" {
				startApp(t, client).nextTerm()
			}
			sidecar.WaitForState("leader")
			cut := make(chan struct{})
			hang := testbed.RoundTripper(func(request *http.Request) (*http.Response, error) {
				sidecar.Link.Cut.Store(true)
				<-request.Context().Done()
				close(cut)
				return nil, request.Context().Err()
			})
			result := make(chan error)
			go func() { result <- send(leasehold.WithGate(testbed.Context(t), client), hang, http.MethodPut) }()
			wantRefusal(t, testbed.Receive(t, result, "the write to end"))
			testbed.Receive(t, cut, "the request to be cancelled")
		})
	}
}

// TestChildApp is the app that the next tests run as a process of its own.
func TestChildApp(t *testing.T) {
	if os.Getenv("TEST_CHILD_APP") == "" {
		t.Skip("only a subprocess")
	}
	t.Fatal(leasehold.Run(testbed.Context(t), func(term context.Context) error {
		// It outlives us, and must not keep the lifeline open. It ends with its input.
		child := exec.Command("cat")
		child.Stdin = os.NewFile(3, "kept open by the test")
		testbed.Must(t, child.Start())
		fmt.Println("default gate:", leasehold.RequireLeader(context.Background()))
		bufio.NewReader(os.Stdin).ReadString('\n')
		if os.Getenv("TEST_CHILD_APP") == "panic" {
			panic("as the test asked")
		}
		fmt.Println("permitted:", leasehold.RequireLeader(term) == nil)
		select {}
	}))
}

type childApp struct {
	*exec.Cmd
	input  io.Writer
	output *bufio.Scanner
}

func startChildApp(t *testing.T, sidecar *testbed.Sidecar, mode string, settings ...string) childApp {
	command := testbed.Command(os.Args[0], "-test.run=^TestChildApp$", "-test.timeout=1m")
	command.Env = slices.Concat(sidecar.AppEnv(), settings, []string{"TEST_CHILD_APP=" + mode, "PATH=" + os.Getenv("PATH")})
	input, _ := command.StdinPipe()
	output, _ := command.StdoutPipe()
	catInput, keptOpen, err := os.Pipe()
	testbed.Must(t, err)
	command.ExtraFiles = []*os.File{catInput}
	testbed.Must(t, command.Start())
	catInput.Close()
	t.Cleanup(func() { command.Process.Kill(); command.Wait(); keptOpen.Close() })
	child := childApp{command, input, bufio.NewScanner(output)}
	child.wantLine(t, "default gate: <nil>")
	return child
}

func (c childApp) wantLine(t *testing.T, want string) {
	t.Helper()
	if c.output.Scan(); c.output.Text() != want {
		t.Fatalf("the app said %q, want %q", c.output.Text(), want)
	}
}

func TestADeadAppIsReplacedWithoutWaitingForAnyTimeout(t *testing.T) {
	for _, death := range []string{"kill", "panic"} {
		t.Run(death, func(t *testing.T) {
			bed := testbed.New(t)
			sidecar := bed.Sidecar("a")
			child := startChildApp(t, sidecar, death)
			b := waitingApp(bed)
			if death == "kill" {
				testbed.Must(t, child.Process.Kill())
			}
			fmt.Fprintln(child.input)
			b.nextTerm()
			// Not stop_requested: after a panic, other goroutines run on until the process dies.
			sidecar.WaitFor("app_down", func(s leasehold.Status) bool { return s.Reason == "app_down" })
		})
	}
}

func TestAThawedAppsFirstAnswerIsNo(t *testing.T) {
	bed := testbed.New(t)
	sidecar := bed.Sidecar("a", testbed.Fast...)
	child := startChildApp(t, sidecar, "freeze")
	b := waitingApp(bed, testbed.Fast...)
	testbed.Must(t, child.Process.Signal(syscall.SIGSTOP))
	time.Sleep(time.Second) // so that renewals wait in its socket
	sidecar.Link.Cut.Store(true)
	b.nextTerm()
	fmt.Fprintln(child.input)
	testbed.Must(t, child.Process.Signal(syscall.SIGCONT))
	child.wantLine(t, "permitted: false")
}
