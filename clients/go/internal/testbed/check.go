package testbed

import (
	"context"
	"io"
	"log/slog"
	"testing"
	"time"
)

// Quiet logs nothing.
var Quiet = slog.New(slog.NewTextHandler(io.Discard, nil))

// Context ends with the test, like the t.Context that Go 1.22 lacks.
func Context(t testing.TB) context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	t.Cleanup(cancel)
	return ctx
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Receive ends the test if nothing arrives.
func Receive[T any](t testing.TB, from <-chan T, what string) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(Patience):
		t.Fatalf("waited %v for %s", Patience, what)
		panic("unreachable")
	}
}

// Eventually ends the test if holds never becomes true.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > Patience {
			t.Fatalf("waited %v for %s", Patience, what)
		}
	}
}

// Throughout ends the test if holds is false at any time during d.
func Throughout(t testing.TB, d time.Duration, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); time.Since(start) < d; time.Sleep(100 * time.Millisecond) {
		if !holds() {
			t.Fatalf("untrue after %v: %s", time.Since(start), what)
		}
	}
}
