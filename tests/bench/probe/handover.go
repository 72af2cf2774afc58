package main

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"os"
	"strings"
	"time"
)

type handoverOrders struct {
	Sidecars []string // manual, and not started
	Rounds   int
	PauseMs  int // before each round, for everybody to go idle
	Floor    *floorOrders
}

// handover times POST /stop to the successor's grant. Rounds of the floor come in between, so that
// both see the same noise.
func handover(orders handoverOrders) series {
	type grant struct {
		to int
		at time.Time
	}
	grants := make(chan grant)
	var commands, waits []*conn
	campaign := func(i int) {
		commands[i].do("POST", "/start", nil)
		waits[i].send("GET", "/fence?wait=5m", nil)
		go func() {
			waits[i].receive()
			grants <- grant{i, time.Now()}
		}()
	}
	for _, url := range orders.Sidecars {
		commands, waits = append(commands, connect(url)), append(waits, connect(url))
	}
	for i := range orders.Sidecars {
		campaign(i)
	}
	var bare *floor
	if orders.Floor != nil {
		bare = newFloor(*orders.Floor)
	}

	results, leader := series{}, (<-grants).to
	pause := time.Duration(orders.PauseMs) * time.Millisecond
	for range orders.Rounds {
		time.Sleep(pause)
		start := time.Now()
		commands[leader].send("POST", "/stop", nil)
		next := <-grants
		results.add("handover", next.at.Sub(start))
		commands[leader].receive()
		campaign(leader)
		leader = next.to
		if bare != nil {
			time.Sleep(pause)
			results.add("floor", bare.handover())
		}
	}
	return results
}

type floorOrders struct {
	Server, CA, Token string
	Leases, Name      string // the collection's path, and a Lease that exists in it
}

// A floor is the least that a handover takes: a release, its watch event, and an acquiring write.
type floor struct {
	path              string
	holder, successor *conn
	events            *bufio.Reader
	lease             json.RawMessage
}

func newFloor(orders floorOrders) *floor {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(must(os.ReadFile(orders.CA)))
	open := func() *conn {
		address := strings.TrimPrefix(orders.Server, "https://")
		return newConn(must(tls.Dial("tcp", address, &tls.Config{RootCAs: roots})), orders.Token)
	}
	f := &floor{path: orders.Leases + "/" + orders.Name, holder: open(), successor: open()}
	watch := open()
	watch.send("GET", orders.Leases+"?watch=true&fieldSelector=metadata.name%3D"+orders.Name, nil)
	f.events = bufio.NewReader(watch.head().Body)
	f.lease = f.nextEvent()
	return f
}

func (f *floor) nextEvent() json.RawMessage {
	var event struct{ Object json.RawMessage }
	check(json.Unmarshal(must(f.events.ReadBytes('\n')), &event))
	return event.Object
}

func (f *floor) handover() time.Duration {
	start := time.Now()
	f.holder.send("PUT", f.path, withHolder(f.lease, ""))
	f.successor.send("PUT", f.path, withHolder(f.nextEvent(), "floor"))
	f.lease = f.successor.receive()
	took := time.Since(start)
	f.holder.receive()
	f.nextEvent()
	return took
}

func withHolder(lease json.RawMessage, holder string) []byte {
	var fields map[string]json.RawMessage
	check(json.Unmarshal(lease, &fields))
	fields["spec"] = must(json.Marshal(map[string]any{
		"holderIdentity":       holder,
		"leaseDurationSeconds": 20,
		"renewTime":            time.Now().UTC().Format("2006-01-02T15:04:05.000000Z"),
	}))
	return must(json.Marshal(fields))
}
