// The pod tests' app, and the few tools that an image with no shell lacks.
package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

func main() {
	args := os.Args[2:]
	switch os.Args[1] {
	case "work":
		work(args)
	case "write":
		writeAfterFreeze(args[0])
	case "signal":
		signalProcess(args[0], must(strconv.Atoi(args[1])))
	case "get":
		client := http.Client{Timeout: 2 * time.Second}
		reply := must(client.Get(args[0]))
		fmt.Printf("%d %s", reply.StatusCode, must(io.ReadAll(reply.Body)))
	case "copy":
		check(os.WriteFile(args[0], must(os.ReadFile("/proc/self/exe")), 0o755))
	case "credential":
		check(json.NewEncoder(os.Stdout).Encode(map[string]any{
			"apiVersion": "client.authentication.k8s.io/v1",
			"kind":       "ExecCredential",
			"status":     map[string]string{"token": string(must(os.ReadFile(args[0])))},
		}))
	default:
		log.Fatalf("unknown command %q", os.Args[1])
	}
}

// signalProcess signals the pod's process whose first argument is command.
func signalProcess(command string, signal int) {
	for _, path := range must(filepath.Glob("/proc/[0-9]*/cmdline")) {
		line, _ := os.ReadFile(path) // it may have exited since
		if argv := strings.Split(string(line), "\x00"); len(argv) > 1 && argv[1] == command {
			pid := must(strconv.Atoi(filepath.Base(filepath.Dir(path))))
			check(syscall.Kill(pid, syscall.Signal(signal)))
			report(time.Now(), "signalled", 0)
			return
		}
	}
	log.Fatalf("no process runs %q", command)
}

// report prints one event in the shape of the sidecar's JSON log.
func report(at time.Time, message string, token int64) {
	event := map[string]any{"time": at.UTC().Format(time.RFC3339Nano), "msg": message, "token": token}
	check(json.NewEncoder(os.Stdout).Encode(event))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
