package main

import (
	"context"
	"log/slog"

	leasehold "leasehold/clients/go"
)

// loggedControllers and loggedChains only say what the real ones would do.

type loggedControllers struct{ log *slog.Logger }

func (c loggedControllers) Start(term context.Context) error {
	token, _ := leasehold.Token(term)
	c.log.Info("controllers started", "token", token)
	return nil
}

func (c loggedControllers) Stop() { c.log.Info("controllers stopped") }

type loggedChains struct {
	log       *slog.Logger
	installed bool
}

func (c *loggedChains) Install() { c.set(true, "chains installed") }
func (c *loggedChains) Clear()   { c.set(false, "chains cleared") }

func (c *loggedChains) set(installed bool, message string) {
	if c.installed != installed {
		c.installed = installed
		c.log.Info(message)
	}
}
