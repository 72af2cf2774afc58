package testbed

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"testing"
	"time"
)

const asProgram = "TEST_AS_PROGRAM"

// Main is the TestMain of a command whose tests start it with [Bed.Program].
func Main(m *testing.M, main func()) {
	if os.Getenv(asProgram) == "" {
		m.Run()
		return
	}
	main()
	os.Exit(0)
}

// A Program is the command under test, in a process of its own. It logs lines of JSON.
type Program struct {
	Process *os.Process
	Exited  chan int // its exit status
	log     string
}

// An Entry is a line of a Program's log.
type Entry struct {
	Time                    time.Time
	Level, Msg, Name, Error string
	Token                   int64
}

// Program starts the test binary as its command, with no other environment than env.
func (b *Bed) Program(env []string, args ...string) *Program {
	log, err := os.CreateTemp(b.Dir, "*.log")
	Must(b.T, err)
	defer log.Close()
	command := Command(os.Args[0], args...)
	// The race detector would otherwise sleep for a second at exit.
	command.Env = append([]string{asProgram + "=1", "GORACE=atexit_sleep_ms=0"}, env...)
	command.Stdout, command.Stderr = log, log
	Must(b.T, command.Start())
	p := &Program{Process: command.Process, Exited: make(chan int, 1), log: log.Name()}
	go p.await(command)
	b.T.Cleanup(func() {
		p.Process.Kill()
		<-p.Exited
		if text, _ := os.ReadFile(p.log); b.T.Failed() || bytes.Contains(text, []byte("DATA RACE")) {
			b.T.Errorf("program %q:\n%s", args, text)
		}
	})
	return p
}

func (p *Program) await(command *exec.Cmd) {
	command.Wait()
	p.Exited <- command.ProcessState.ExitCode()
	close(p.Exited)
}

// Logged returns the entries with that message, or all of them for "".
func (p *Program) Logged(message string) (entries []Entry) {
	text, _ := os.ReadFile(p.log)
	for _, line := range bytes.Split(text, []byte("\n")) {
		var entry Entry
		if json.Unmarshal(line, &entry) == nil && (message == "" || entry.Msg == message) {
			entries = append(entries, entry)
		}
	}
	return entries
}

// FreeAddress is for a server that can't be handed a listener. Its host is a loopback address of
// its own, so that nothing else takes the port meanwhile.
func FreeAddress(t testing.TB) string {
	listener, err := net.Listen("tcp", fmt.Sprintf("127.%d.%d.1:0", 1+rand.N(254), rand.N(256)))
	Must(t, err)
	defer listener.Close()
	return listener.Addr().String()
}
