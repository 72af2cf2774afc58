// Package env reads the variables that the client and its adapters share.
package env

import (
	"cmp"
	"fmt"
	"os"
	"time"
)

// URL returns the option, else $LEASEHOLD_URL. It is empty if neither names a sidecar.
func URL(option string) string { return cmp.Or(option, os.Getenv("LEASEHOLD_URL")) }

// Never is a stop timeout that doesn't run out, as is any other negative one.
const Never time.Duration = -1

// StopTimeout returns the option, else $LEASEHOLD_STOP_TIMEOUT, else the fallback.
func StopTimeout(option, fallback time.Duration) (time.Duration, error) {
	text := os.Getenv("LEASEHOLD_STOP_TIMEOUT")
	if option != 0 || text == "" {
		return cmp.Or(option, fallback), nil
	}
	if text == "never" {
		return Never, nil
	}
	timeout, err := time.ParseDuration(text)
	if err != nil || timeout <= 0 {
		return 0, fmt.Errorf(`leasehold: LEASEHOLD_STOP_TIMEOUT is %q; use a duration such as 30s, or "never"`, text)
	}
	return timeout, nil
}
