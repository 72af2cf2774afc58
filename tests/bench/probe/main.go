// Command probe takes the benchmark's measurements that Python would distort. It reads its orders
// as JSON from its second argument, and prints named series of numbers as JSON. Times are in ms.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"runtime/debug"
	"time"

	leasehold "leasehold/clients/go"
)

type series map[string][]float64

func (s series) add(name string, d time.Duration) {
	s[name] = append(s[name], float64(d)/float64(time.Millisecond))
}

func main() {
	log.SetFlags(log.Lshortfile)
	debug.SetGCPercent(-1) // a collection would land in somebody's sample
	debug.SetMemoryLimit(1 << 30)
	modes := map[string]func() series{
		"handover": withOrders(handover),
		"load":     withOrders(load),
		"startup":  withOrders(startup),
		"command":  withOrders(command),
		"app":      app,
	}
	if len(os.Args) < 2 || modes[os.Args[1]] == nil {
		log.Fatal("run this through ./dev bench")
	}
	check(json.NewEncoder(os.Stdout).Encode(modes[os.Args[1]]()))
}

func withOrders[Orders any](measure func(Orders) series) func() series {
	return func() series {
		var orders Orders
		check(json.Unmarshal([]byte(os.Args[2]), &orders))
		return measure(orders)
	}
}

// app prints a line at the start of each term, until it is killed.
func app() series {
	check(leasehold.Run(context.Background(), func(term context.Context) error {
		fmt.Println("leading")
		<-term.Done()
		return nil
	}))
	return nil
}

func check(err error) {
	if err != nil {
		log.Output(2, err.Error())
		os.Exit(1)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
