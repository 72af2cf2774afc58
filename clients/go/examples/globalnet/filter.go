package main

import (
	"context"
	"log/slog"
	"sync"
	"time"

	leasehold "leasehold/clients/go"
)

const ruleTime = 20 * time.Millisecond // about one run of iptables

// A packetFilter only logs what the real one would do.
type packetFilter struct {
	mu       sync.Mutex
	hasRules bool
}

func (f *packetFilter) addRule(term context.Context, name, address string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return leasehold.Do(term, func() error {
		time.Sleep(ruleTime)
		f.hasRules = true
		token, _ := leasehold.Token(term)
		slog.Info("rule added", "name", name, "address", address, "token", token)
		return nil
	})
}

// clear needs no term, since a node's rules are its own to remove.
func (f *packetFilter) clear() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.hasRules {
		f.hasRules = false
		slog.Info("rules cleared")
	}
}
