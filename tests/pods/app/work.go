package main

import (
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"
)

const workPeriod = 20 * time.Millisecond

// work reports "work" again and again while it holds a grant. Unless it is a gateway, it only polls.
func work(args []string) {
	flags := flag.NewFlagSet("work", flag.ExitOnError)
	stopDelay := flags.Duration("stop-delay", 0, "go on working this long after SIGTERM")
	workFor := flags.Duration("work-for", 0, "exit this long after the first grant")
	exitCode := flags.Int("exit-code", 0, "")
	gateway := flags.Bool("gateway", false, "POST /start first, and POST /stop last")
	wholeGrant := flags.Bool("whole-grant", false, "work until the last grant ends, even after a no")
	serve := flags.String("serve", "", "answer with the pod's name at this address")
	check(flags.Parse(args))

	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM)
	if *serve != "" {
		name := func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, must(os.Hostname())) }
		go func() { log.Fatal(http.ListenAndServe(*serve, http.HandlerFunc(name))) }()
	}
	if *gateway {
		must(ask("POST", "/start"))
	}
	answers := make(chan answer)
	go poll(answers)
	report(time.Now(), "started", 0)

	var latest answer
	var tick, exit <-chan time.Time
	for {
		select {
		case next := <-answers:
			if next.Token != 0 || !*wholeGrant {
				latest = next
			}
		case <-tick:
		case <-terminated:
			report(time.Now(), "SIGTERM", 0)
			exit = time.After(*stopDelay)
		case <-exit:
			report(time.Now(), "stopped", 0)
			if *gateway {
				must(ask("POST", "/stop"))
			}
			os.Exit(*exitCode)
		}
		if now := time.Now(); latest.Token != 0 && now.Before(latest.end) {
			report(now, "work", latest.Token)
			tick = time.After(workPeriod)
			if exit == nil && *workFor != 0 {
				exit = time.After(*workFor)
			}
		}
	}
}

// poll sends nothing on a failure, so the last grant runs out by itself.
func poll(answers chan<- answer) {
	for path := "/leader"; ; {
		latest, err := ask("GET", path)
		if err != nil {
			time.Sleep(50 * time.Millisecond)
			continue
		}
		answers <- latest
		path = "/leader?after=" + latest.Revision
	}
}
