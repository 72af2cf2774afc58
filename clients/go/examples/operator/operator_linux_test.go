package main

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"net/http"
	"syscall"
	"testing"

	"leasehold/clients/go/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m, main) }

func start(bed *testbed.Bed, name string, env []string, flags ...string) *testbed.Program {
	return bed.Program(env, append([]string{
		"--kubeconfig", bed.Kubeconfig(bed.Server, bed.Token), "--name", name, "--namespace", bed.Lease,
		"--leader-election-namespace", bed.Namespace, "--leader-election-id", bed.Lease,
	}, flags...)...)
}

func newConfigMap(bed *testbed.Bed) (awaitReconciler func(name string)) {
	path := "/api/v1/namespaces/" + bed.OwnNamespace() + "/configmaps"
	bed.Do(http.MethodPost, path, `{"metadata":{"name":"x"}}`)
	return func(name string) {
		bed.T.Helper()
		testbed.Eventually(bed.T, name+" to reconcile", func() bool {
			return bytes.Contains(bed.Do(http.MethodGet, path+"/x", ""), fmt.Appendf(nil, "%q:%q", annotation, name))
		})
	}
}

func awaitStatus(t *testing.T, url, token string, want int) {
	t.Helper()
	// The metrics server makes up its own certificate.
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}
	request, err := http.NewRequest(http.MethodGet, url, nil)
	testbed.Must(t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	testbed.Eventually(t, fmt.Sprint(url, " to answer ", want), func() bool {
		response, err := transport.RoundTrip(request)
		return err == nil && response.Body.Close() == nil && response.StatusCode == want
	})
}

func TestAFollowerServesProbesAndProtectedMetricsAndTakesOver(t *testing.T) {
	bed := testbed.New(t)
	awaitReconciler := newConfigMap(bed)
	a := start(bed, "a", bed.Sidecar("a").AppEnv())
	awaitReconciler("a")

	sidecar, metrics, probes := bed.Sidecar("b"), testbed.FreeAddress(t), testbed.FreeAddress(t)
	b := start(bed, "b", sidecar.AppEnv(), "--metrics-bind-address", metrics, "--health-probe-bind-address", probes)
	sidecar.WaitForState("candidate")
	awaitStatus(t, "http://"+probes+"/readyz", "", http.StatusOK)
	awaitStatus(t, "https://"+metrics+"/metrics", bed.Token, http.StatusOK)
	awaitStatus(t, "https://"+metrics+"/metrics", bed.AppToken, http.StatusForbidden)
	if len(b.Logged("reconciling")) > 0 {
		t.Fatal("a follower reconciled")
	}

	testbed.Must(t, a.Process.Signal(syscall.SIGTERM))
	if status := testbed.Receive(t, a.Exited, "a to exit"); status != 0 {
		t.Fatalf("a exited with %d", status)
	}
	awaitReconciler("b")
	for _, entry := range append(a.Logged(""), b.Logged("")...) {
		if entry.Level == "ERROR" {
			t.Errorf("logged: %+v", entry)
		}
	}
}

func TestWithoutASidecarItIsControllerRuntimesOwnElection(t *testing.T) {
	bed := testbed.New(t)
	awaitReconciler := newConfigMap(bed)
	start(bed, "a", nil)
	awaitReconciler("a")
	if bed.Holder() == "" {
		t.Fatal("nobody holds the Lease")
	}
}
