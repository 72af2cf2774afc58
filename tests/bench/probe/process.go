package main

import (
	"bufio"
	"encoding/json"
	"io"
	"os/exec"
	"syscall"
	"time"
)

type processOrders struct {
	Argv   []string
	URL    string   // startup: where it will listen
	Before []string // command: run before each round, untimed
	Line   bool     // command: time its first line of output, then send SIGTERM
	Rounds int
}

const restBetweenRuns = 10 * time.Millisecond

func prepare(argv []string) *exec.Cmd {
	process := exec.Command(argv[0], argv[1:]...)
	process.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return process
}

// startup times a sidecar's start on a free Lease, and the exit of one that must release it.
func startup(orders processOrders) series {
	launch := func() (*exec.Cmd, *conn) {
		process := prepare(orders.Argv)
		check(process.Start())
		for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); {
			if socket, err := dial(orders.URL); err == nil {
				return process, newConn(socket, "")
			}
			syscall.Nanosleep(&syscall.Timespec{Nsec: 200_000}, nil) // time.Sleep rounds up to 1 ms
		}
		return process, connect(orders.URL)
	}
	terminate := func(process *exec.Cmd) {
		check(process.Process.Signal(syscall.SIGTERM))
		check(process.Wait())
	}

	results := series{}
	for range orders.Rounds {
		time.Sleep(restBetweenRuns)
		start := time.Now()
		process, sidecar := launch()
		sidecar.do("GET", "/fence?wait=30s", nil)
		results.add("start", time.Since(start))
		sidecar.do("POST", "/stop?rejoin=false&wait=30s", nil)
		terminate(process)
		sidecar.Close()

		process, sidecar = launch()
		var status struct{ Leader bool }
		for !status.Leader { // /status grants nothing, so there will be no app to wait for
			time.Sleep(restBetweenRuns)
			check(json.Unmarshal(sidecar.do("GET", "/status", nil), &status))
		}
		start = time.Now()
		terminate(process)
		results.add("exit", time.Since(start))
		sidecar.Close()
	}
	return results
}

// command times a whole process.
func command(orders processOrders) series {
	results := series{}
	for range orders.Rounds {
		if orders.Before != nil {
			check(prepare(orders.Before).Run())
		}
		time.Sleep(restBetweenRuns)
		process := prepare(orders.Argv)
		output := bufio.NewReader(must(process.StdoutPipe()))
		start := time.Now()
		check(process.Start())
		if orders.Line {
			must(output.ReadString('\n'))
			results.add("time", time.Since(start))
			process.Process.Signal(syscall.SIGTERM)
			process.Wait()
		} else {
			must(io.Copy(io.Discard, output))
			check(process.Wait())
			results.add("time", time.Since(start))
		}
	}
	return results
}
