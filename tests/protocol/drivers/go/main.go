// The driver of the Go client's Run. docs/client-protocol.md says what a driver does.
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	leasehold "leasehold/clients/go"
)

func main() {
	heartbeat, err := time.ParseDuration(os.Getenv("DRIVER_HEARTBEAT"))
	if err != nil {
		log.Fatal(err)
	}
	client, err := leasehold.New(leasehold.Options{Heartbeat: heartbeat})
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	if err := client.Run(ctx, work); err != nil {
		log.Fatal(err)
	}
}

func work(term context.Context) error {
	runner, err := net.Dial("tcp", "127.0.0.1:"+os.Getenv("DRIVER_PORT"))
	if err != nil {
		return err
	}
	defer runner.Close()
	token, _ := leasehold.Token(term)
	fmt.Fprintln(runner, "start", token)
	defer context.AfterFunc(term, func() {
		if leasehold.RequireLeader(term) == nil {
			log.Fatal("a term that has ended still permits writes")
		}
		var reason leasehold.Reason
		errors.As(context.Cause(term), &reason)
		fmt.Fprintln(runner, "stopping", string(reason))
		runtime.GC() // a finalizer must not close the lifeline
	})()
	if order, _ := bufio.NewReader(runner).ReadString('\n'); order != "finish\n" {
		return errors.New("the work failed")
	}
	return term.Err() // which Run must not take for a failure
}
