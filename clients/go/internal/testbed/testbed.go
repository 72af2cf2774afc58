// Package testbed starts real sidecars on the API server that tests/e2e/test_go_client.py hands
// over in TEST_* variables. Without them, a test that needs one is skipped.
package testbed

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Patience is how long only a failing test waits.
const Patience = 30 * time.Second

// A Bed is one Lease, for one test.
type Bed struct {
	T         *testing.T
	Dir       string // has the API server's ca.crt
	Server    string
	Namespace string
	Lease     string
	Token     string // the administrator's
	AppToken  string // of an account that may only use Leases
	Admin     http.RoundTripper
}

// New also marks the test as parallel.
func New(t *testing.T) *Bed {
	if os.Getenv("TEST_API_SERVER") == "" {
		t.Skip("needs an API server: run ./dev test")
	}
	t.Parallel()
	dir, err := os.MkdirTemp("", "leasehold-go-") // t.TempDir is too long for a socket's path
	Must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	ca, err := os.ReadFile(os.Getenv("TEST_API_CA"))
	Must(t, err)
	Must(t, os.WriteFile(filepath.Join(dir, "ca.crt"), ca, 0o600))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
	t.Cleanup(transport.CloseIdleConnections)
	return &Bed{
		T:         t,
		Dir:       dir,
		Server:    os.Getenv("TEST_API_SERVER"),
		Namespace: os.Getenv("TEST_NAMESPACE"),
		Lease:     fmt.Sprintf("go-%08x", rand.Uint32()),
		Token:     os.Getenv("TEST_ADMIN_TOKEN"),
		AppToken:  os.Getenv("TEST_APP_TOKEN"),
		Admin: RoundTripper(func(request *http.Request) (*http.Response, error) {
			request = request.Clone(request.Context())
			request.Header.Set("Authorization", "Bearer "+os.Getenv("TEST_ADMIN_TOKEN"))
			return transport.RoundTrip(request)
		}),
	}
}

// Kubeconfig writes one, and returns its path.
func (b *Bed) Kubeconfig(server, token string) string {
	file, err := os.CreateTemp(b.Dir, "*.kubeconfig")
	Must(b.T, err)
	defer file.Close()
	_, err = fmt.Fprintf(file, `{"current-context": "x",
		"contexts": [{"name": "x", "context": {"cluster": "x", "user": "x"}}],
		"clusters": [{"name": "x", "cluster": {"server": %q, "certificate-authority": "ca.crt"}}],
		"users": [{"name": "x", "user": {"token": %q}}]}`, server, token)
	Must(b.T, err)
	return file.Name()
}

// OwnNamespace makes a namespace that no other test uses.
func (b *Bed) OwnNamespace() string {
	b.Do(http.MethodPost, "/api/v1/namespaces", `{"metadata":{"name":"`+b.Lease+`"}}`)
	return b.Lease
}

// RoundTripper makes a function an http.RoundTripper.
type RoundTripper func(*http.Request) (*http.Response, error)

func (f RoundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// Try sends a request to the API server as its administrator.
func (b *Bed) Try(method, path, body string) (status int, reply []byte) {
	b.T.Helper()
	request, err := http.NewRequest(method, b.Server+path, bytes.NewReader([]byte(body)))
	Must(b.T, err)
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := b.Admin.RoundTrip(request)
	Must(b.T, err)
	defer response.Body.Close()
	reply, err = io.ReadAll(response.Body)
	Must(b.T, err)
	return response.StatusCode, reply
}

// Do is Try for a request that must succeed.
func (b *Bed) Do(method, path, body string) []byte {
	b.T.Helper()
	status, reply := b.Try(method, path, body)
	if status >= http.StatusBadRequest {
		b.T.Fatalf("%s %s: %s", method, path, reply)
	}
	return reply
}

// LeasePath is the Lease's path on the API server.
func (b *Bed) LeasePath() string {
	return "/apis/coordination.k8s.io/v1/namespaces/" + b.Namespace + "/leases/" + b.Lease
}

// Holder is the plain name in the record, or empty if the Lease is free or missing.
func (b *Bed) Holder() string {
	var lease struct {
		Spec struct{ HolderIdentity string }
	}
	_, reply := b.Try(http.MethodGet, b.LeasePath(), "")
	Must(b.T, json.Unmarshal(reply, &lease))
	name, _, _ := strings.Cut(lease.Spec.HolderIdentity, "_lh-")
	return name
}

// HandOver asks the holder to drain.
func (b *Bed) HandOver(to string) {
	b.Do(http.MethodPatch, b.LeasePath(), `{"metadata":{"annotations":{"leasehold/handover-to":"`+to+`"}}}`)
}
