package leasehold

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"
)

// A lifeline is one attachment to the sidecar, which takes its close as proof that the app has
// stopped. So nothing but close and the death of the process may close it: not an error, a timeout,
// Run's context or the garbage collector. That rules out http.Transport. Child processes don't
// inherit it, like every socket of Go's.
type lifeline struct {
	reports chan report
	close   context.CancelFunc
}

// A report is a status from the stream or, last of all, the error that ended it.
type report struct {
	Status
	grantEnd bootTime
	holdEnd  bootTime // how long the Lease is kept for us during a drain
	err      error
}

func (c *Client) attach(delay time.Duration) *lifeline {
	open, cancel := context.WithCancel(context.Background())
	line := &lifeline{reports: make(chan report), close: cancel}
	deliver := func(r report) {
		select {
		case line.reports <- r:
		case <-open.Done():
		}
	}
	go func() {
		sleep(open, delay)
		deliver(report{err: c.stream(open, deliver)})
	}()
	return line
}

func (c *Client) stream(open context.Context, deliver func(report)) error {
	query := url.Values{
		"attach":    {"true"},
		"lifeline":  {"true"},
		"heartbeat": {fmt.Sprintf("%dms", c.options.Heartbeat.Milliseconds())},
	}
	request, err := c.newRequest(open, http.MethodPost, "/start?"+query.Encode())
	if err != nil {
		return err
	}
	conn, err := c.dial(open)
	if err != nil {
		return err
	}
	// This also keeps conn from its finalizer after we return, for as long as line.close is kept.
	keepOpen := context.AfterFunc(open, func() { conn.Close() })

	sent := bootNow()
	if err := request.Write(conn); err != nil {
		return err
	}
	response, err := http.ReadResponse(bufio.NewReader(conn), request)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		err := refusalOf(response)
		keepOpen()
		conn.Close() // it never became a lifeline
		return err
	}

	streaming, stopHeartbeats := context.WithCancel(open)
	defer stopHeartbeats()
	go c.sendHeartbeats(streaming)

	lines := bufio.NewScanner(response.Body)
	lines.Buffer(nil, maxAnswerBytes)
	for lines.Scan() {
		data, isEvent := bytes.CutPrefix(lines.Bytes(), []byte("data:"))
		if !isEvent {
			continue
		}
		var a answer
		if err := json.Unmarshal(data, &a); err != nil {
			return fmt.Errorf("reading the sidecar's stream: %w", err)
		}
		deliver(report{Status: a.Status, grantEnd: a.grantEnd(sent), holdEnd: a.holdEnd(sent)})
	}
	return cmp.Or(lines.Err(), errors.New("the sidecar ended the stream"))
}

func (c *Client) sendHeartbeats(ctx context.Context) {
	ticker := time.NewTicker(c.options.Heartbeat / 2)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			// The stream reports what comes of a failure, and only the stream grants.
			_, _ = c.call(ctx, http.MethodGet, "/leader")
		case <-ctx.Done():
			return
		}
	}
}
