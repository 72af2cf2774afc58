package testbed

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	leasehold "leasehold/clients/go"
)

// Fast timings are for tests that wait for a grant or a Lease to run out. With the default ones
// nothing does, so no test passes by waiting.
var Fast = []string{"LEASEHOLD_LEASE_DURATION=4s", "LEASEHOLD_RENEW_DEADLINE=3s", "LEASEHOLD_RETRY_PERIOD=400ms"}

// A Sidecar is a running `leasehold run`.
type Sidecar struct {
	Options leasehold.Options // for a client of it
	Link    *Link             // its way to the API server

	bed     *Bed
	env     []string
	log     *os.File
	process *exec.Cmd
}

// Sidecar starts a candidate that campaigns only for an attached app. Settings are variables.
func (b *Bed) Sidecar(identity string, settings ...string) *Sidecar {
	base := filepath.Join(b.Dir, identity)
	s := &Sidecar{bed: b, Link: b.link()}
	s.Options = leasehold.Options{
		URL:      "unix:" + base + ".sock",
		AuthFile: base + ".secret",
		Logger:   Quiet,
	}
	s.env = append([]string{
		"LEASEHOLD_KUBECONFIG=" + b.Kubeconfig(s.Link.URL, b.AppToken),
		"LEASEHOLD_NAMESPACE=" + b.Namespace,
		"LEASEHOLD_LEASE=" + b.Lease,
		"LEASEHOLD_IDENTITY=" + identity,
		"LEASEHOLD_LISTEN=" + s.Options.URL,
		"LEASEHOLD_AUTH_FILE=" + s.Options.AuthFile,
		"LEASEHOLD_CAMPAIGN=manual",
		"LEASEHOLD_EVENTS=false",
		"LEASEHOLD_ASSUME_NEW=true",
		"LEASEHOLD_LEASE_DURATION=60s", "LEASEHOLD_RENEW_DEADLINE=45s", "LEASEHOLD_RETRY_PERIOD=500ms",
	}, settings...)

	var err error
	s.log, err = os.Create(base + ".log")
	Must(b.T, err)
	b.T.Cleanup(func() {
		s.Kill()
		s.log.Close()
		if b.T.Failed() {
			b.T.Logf("sidecar %s:\n%s", identity, s.Log())
		}
	})
	s.Start()
	return s
}

// Start starts the process again after Kill, and waits until it listens.
func (s *Sidecar) Start() {
	s.process = Command(os.Getenv("TEST_BINARY"), "run")
	s.process.Env, s.process.Stderr = s.env, s.log
	Must(s.bed.T, s.process.Start())
	s.WaitFor("it to listen", func(leasehold.Status) bool { return true })
}

// Command is exec.Command for a process that must not outlive the test binary.
func Command(name string, args ...string) *exec.Cmd {
	command := exec.Command(name, args...)
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return command
}

// Kill returns when the process is gone.
func (s *Sidecar) Kill() {
	if s.process != nil && s.process.Process != nil {
		s.process.Process.Kill()
		s.process.Wait()
	}
}

// Log is all that the process has logged.
func (s *Sidecar) Log() string {
	text, _ := os.ReadFile(s.log.Name())
	return string(text)
}

// Client returns a new client.
func (s *Sidecar) Client() *leasehold.Client {
	client, err := leasehold.New(s.Options)
	Must(s.bed.T, err)
	return client
}

// AppEnv is the environment that leads an app to this sidecar.
func (s *Sidecar) AppEnv() []string {
	return []string{"LEASEHOLD_URL=" + s.Options.URL, "LEASEHOLD_AUTH_FILE=" + s.Options.AuthFile}
}

// WaitFor returns the first status that passes the test.
func (s *Sidecar) WaitFor(what string, test func(leasehold.Status) bool) (status leasehold.Status) {
	s.bed.T.Helper()
	client := s.Client()
	Eventually(s.bed.T, what, func() bool {
		var err error
		status, err = client.Status(context.Background())
		return err == nil && test(status)
	})
	return status
}

// WaitForState is WaitFor a state.
func (s *Sidecar) WaitForState(state string) leasehold.Status {
	s.bed.T.Helper()
	return s.WaitFor("state "+state, func(status leasehold.Status) bool { return status.State == state })
}
