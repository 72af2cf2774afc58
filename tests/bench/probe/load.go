package main

import (
	"bytes"
	"fmt"
	"log"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

type loadOrders struct {
	URL, Method, Target string
	Status              int // every answer must have it
	Connections         int
	Milliseconds        int
	Reconnect           bool // a new connection for each request; only with one connection
}

const latencySamples = 2000

// load keeps one request in flight on each connection. It is one thread on epoll, as wrk is, so
// that the server gets the other core.
func load(orders loadOrders) series {
	request := fmt.Appendf(nil, "%s %s HTTP/1.1\r\nHost: localhost\r\n\r\n", orders.Method, orders.Target)
	statusLine := fmt.Appendf(nil, "HTTP/1.1 %d ", orders.Status)
	poller := must(syscall.EpollCreate1(0))
	type line struct {
		fd     int
		sent   time.Time
		answer []byte
	}
	lines := make([]line, orders.Connections)
	ask := func(i int) {
		l := &lines[i]
		if orders.Reconnect && l.fd != 0 {
			syscall.Close(l.fd)
			l.fd = 0
		}
		l.sent, l.answer = time.Now(), l.answer[:0]
		if l.fd == 0 {
			l.fd = rawSocket(orders.URL)
			check(syscall.EpollCtl(poller, syscall.EPOLL_CTL_ADD, l.fd, &syscall.EpollEvent{Events: syscall.EPOLLIN, Fd: int32(i)}))
		}
		must(syscall.Write(l.fd, request))
	}

	var latencies []time.Duration
	events, buffer := make([]syscall.EpollEvent, len(lines)), make([]byte, 64<<10)
	start := time.Now()
	for i := range lines {
		ask(i)
	}
	for time.Since(start).Milliseconds() < int64(orders.Milliseconds) && !(orders.Reconnect && len(latencies) >= latencySamples) {
		ready, _ := syscall.EpollWait(poller, events, 1000) // -1 after a signal
		for _, event := range events[:max(ready, 0)] {
			l := &lines[event.Fd]
			n := must(syscall.Read(l.fd, buffer))
			if l.answer = append(l.answer, buffer[:n]...); n > 0 && !isComplete(l.answer) {
				continue
			}
			if n == 0 || !bytes.HasPrefix(l.answer, statusLine) {
				log.Fatalf("wanted %q, got %q", statusLine, l.answer)
			}
			latencies = append(latencies, time.Since(l.sent))
			ask(int(event.Fd))
		}
	}

	results := series{"rate": {float64(len(latencies)) / time.Since(start).Seconds()}}
	slices.Sort(latencies)
	for i := range latencySamples { // evenly spaced ranks keep the percentiles
		results.add("latency", latencies[(2*i+1)*len(latencies)/(2*latencySamples)])
	}
	return results
}

func isComplete(answer []byte) bool {
	head, body, found := bytes.Cut(answer, []byte("\r\n\r\n"))
	if !found {
		return false
	}
	_, length, _ := bytes.Cut(head, []byte("Content-Length: "))
	length, _, _ = bytes.Cut(length, []byte("\r\n"))
	return len(body) >= must(strconv.Atoi(string(length)))
}

// rawSocket is unknown to Go's own poller, which would wake a second thread for every answer.
func rawSocket(url string) int {
	if path, found := strings.CutPrefix(url, "unix:"); found {
		fd := must(syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0))
		check(syscall.Connect(fd, &syscall.SockaddrUnix{Name: path}))
		return fd
	}
	address := netip.MustParseAddrPort(strings.TrimPrefix(url, "http://"))
	fd := must(syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0))
	check(syscall.Connect(fd, &syscall.SockaddrInet4{Addr: address.Addr().As4(), Port: int(address.Port())}))
	return fd
}
