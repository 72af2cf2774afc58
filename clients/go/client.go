// Package leasehold runs a controller only while its pod holds a Kubernetes Lease, through the
// leasehold sidecar.
//
// [Run] calls a function once for each term of leadership. [TermTransport], [Transport] and [Do] keep
// writes inside a term.
package leasehold

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"leasehold/clients/go/internal/env"
)

const (
	defaultURL       = "http://127.0.0.1:4040"
	defaultHeartbeat = 15 * time.Second
	minHeartbeat     = 100 * time.Millisecond
	requestTimeout   = 3 * time.Second
	maxAnswerBytes   = 64 << 10
)

// Options say where the sidecar is. The zero value suits a pod made by the chart.
type Options struct {
	// URL is http://HOST:PORT or unix:PATH. The default is $LEASEHOLD_URL, else
	// http://127.0.0.1:4040.
	URL string
	// AuthFile holds the sidecar's bearer secret. The default is $LEASEHOLD_AUTH_FILE.
	AuthFile string
	// Heartbeat is how long this process may be silent during Run before the sidecar gives up on
	// it. The default is 15 s.
	Heartbeat time.Duration
	// StopTimeout is how long the work of a term may take to stop. After that the process exits with
	// status 1, which frees the Lease. The default is $LEASEHOLD_STOP_TIMEOUT, else no limit, which
	// is also what a negative value means.
	StopTimeout time.Duration
	// Lease, as NAME or NAMESPACE/NAME, makes Run fail if the sidecar campaigns for another one.
	Lease string
	// OnStatus is told of each status that Run receives, in order. It must not block.
	OnStatus func(Status)
	// Logger is told when the sidecar can't be reached. The default is slog.Default().
	Logger *slog.Logger
}

// A Client talks to one sidecar. It is a [Gate], and safe for concurrent use.
type Client struct {
	options          Options
	network, address string
	transport        *http.Transport
	owner            string // tells Run's grants and stops from those of anything else in the pod

	running    atomic.Bool
	campaigned atomic.Bool          // Run has been called, so only its terms permit anything
	term       atomic.Pointer[term] // the latest term of Run
	fenced     sync.RWMutex         // read-locked by each write that /fence permitted
}

// Status is the sidecar's view of the election. It is for people and monitoring, and never a
// permission to act.
type Status struct {
	Leader   bool   `json:"leader"`
	State    string `json:"state"`    // stopped, candidate, leader or draining
	Reason   string `json:"reason"`   // why the last term ended
	Name     string `json:"name"`     // who holds the Lease
	Identity string `json:"identity"` // this pod
	Lease    string `json:"lease"`
	Campaign string `json:"campaign"` // auto or manual
	Token    int64  `json:"token"`
	Error    string `json:"error"`
	Summary  string `json:"summary"`
}

// answer is a status, or the part of one that /fence sends, with the times that make it a grant.
type answer struct {
	Status
	ValidForMs int64 `json:"validForMs"`
	HeldForMs  int64 `json:"heldForMs"`
	WaitedMs   int64 `json:"waitedMs"`
}

func (a answer) grantEnd(requestSent bootTime) bootTime {
	return requestSent.add(time.Duration(a.WaitedMs+a.ValidForMs) * time.Millisecond)
}

func (a answer) holdEnd(requestSent bootTime) bootTime {
	if a.HeldForMs == 0 {
		return 0
	}
	return requestSent.add(time.Duration(a.WaitedMs+a.HeldForMs) * time.Millisecond)
}

// A refusal is the sidecar's answer to a request that it won't serve.
type refusal struct {
	status int
	Code   string `json:"code"`
	Detail string `json:"detail"`
}

func (r *refusal) Error() string {
	return fmt.Sprintf("the sidecar answered %d %s: %s", r.status, r.Code, r.Detail)
}

func refusalOf(response *http.Response) error {
	r := &refusal{status: response.StatusCode}
	if json.NewDecoder(io.LimitReader(response.Body, maxAnswerBytes)).Decode(r) != nil {
		r.Detail = "is this the sidecar's address?"
	}
	return r
}

// New checks the options. It doesn't contact the sidecar, which may start later.
func New(options Options) (*Client, error) {
	options.URL = cmp.Or(env.URL(options.URL), defaultURL)
	options.AuthFile = cmp.Or(options.AuthFile, os.Getenv("LEASEHOLD_AUTH_FILE"))
	options.Heartbeat = cmp.Or(options.Heartbeat, defaultHeartbeat).Truncate(time.Millisecond)
	options.Logger = cmp.Or(options.Logger, slog.Default())
	if options.Heartbeat < minHeartbeat {
		return nil, fmt.Errorf("leasehold: Heartbeat must be at least %v", minHeartbeat)
	}
	var err error
	if options.StopTimeout, err = env.StopTimeout(options.StopTimeout, env.Never); err != nil {
		return nil, err
	}
	network, address, ok := parseURL(options.URL)
	if !ok {
		return nil, fmt.Errorf("leasehold: URL %q must be http://HOST:PORT or unix:PATH", options.URL)
	}
	c := &Client{options: options, network: network, address: address, owner: randomOwner()}
	c.transport = &http.Transport{ // with no Proxy, so proxy variables are ignored
		DialContext:         func(ctx context.Context, _, _ string) (net.Conn, error) { return c.dial(ctx) },
		DisableCompression:  true,
		MaxIdleConnsPerHost: 16,
		IdleConnTimeout:     time.Minute,
	}
	return c, nil
}

func randomOwner() string { return fmt.Sprintf("go-%016x", rand.Uint64()) }

func parseURL(text string) (network, address string, ok bool) {
	if path, found := strings.CutPrefix(text, "unix:"); found {
		return "unix", path, path != ""
	}
	parsed, err := url.Parse(text)
	if err != nil {
		return "", "", false
	}
	bare := strings.TrimSuffix(text, "/") == "http://"+parsed.Host
	return "tcp", parsed.Host, bare && parsed.Hostname() != "" && parsed.Port() != ""
}

// checkLease passes a sidecar that names no Lease, as the fake doesn't.
func (c *Client) checkLease(actual string) error {
	wanted := c.options.Lease
	if wanted == "" || actual == "" || actual == wanted || strings.HasSuffix(actual, "/"+wanted) {
		return nil
	}
	return fmt.Errorf("leasehold: this program elects on the Lease %q, but the sidecar's is %q; "+
		"make them the same, or pods without a sidecar would lead too", wanted, actual)
}

// Status asks the sidecar what it sees.
func (c *Client) Status(ctx context.Context) (Status, error) {
	a, err := c.call(ctx, http.MethodGet, "/status")
	if err != nil {
		return Status{}, fmt.Errorf("leasehold: %w", err)
	}
	return a.Status, nil
}

func (c *Client) dial(ctx context.Context) (net.Conn, error) {
	// No TCP keep-alive: the kernel must never close a lifeline for us.
	dialer := net.Dialer{Timeout: requestTimeout, KeepAlive: -1}
	return dialer.DialContext(ctx, c.network, c.address)
}

func (c *Client) newRequest(ctx context.Context, method, target string) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://localhost"+target, nil)
	if err != nil {
		return nil, err
	}
	if c.campaigned.Load() {
		request.Header.Set("Leasehold-Owner", c.owner)
	}
	if c.options.AuthFile == "" {
		return request, nil
	}
	// Read each time, because the sidecar creates the file and may not have started yet.
	secret, err := os.ReadFile(c.options.AuthFile)
	if err != nil {
		return nil, fmt.Errorf("reading the sidecar's secret: %w", err)
	}
	request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(secret)))
	return request, nil
}

func (c *Client) call(ctx context.Context, method, target string) (answer, error) {
	if c == nil || c.transport == nil {
		return answer{}, errUnmade
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := c.newRequest(ctx, method, target)
	if err != nil {
		return answer{}, err
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return answer{}, fmt.Errorf("asking the sidecar at %s: %w", c.options.URL, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK && response.StatusCode != http.StatusAccepted {
		return answer{}, refusalOf(response)
	}
	var a answer
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	if err == nil {
		err = json.Unmarshal(body, &a)
	}
	if err != nil {
		return answer{}, fmt.Errorf("reading the answer from %s: %w", c.options.URL, err)
	}
	return a, nil
}

var errUnmade = errors.New("the Client was not made by New")
