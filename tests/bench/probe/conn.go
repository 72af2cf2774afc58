package main

import (
	"bufio"
	"bytes"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
)

// A conn is one HTTP/1.1 connection. Unlike http.Transport, it puts no goroutines between the
// socket and the stopwatch.
type conn struct {
	net.Conn
	reader *bufio.Reader
	bearer string
}

func newConn(socket net.Conn, bearer string) *conn {
	return &conn{socket, bufio.NewReader(socket), bearer}
}

func dial(url string) (net.Conn, error) {
	if path, found := strings.CutPrefix(url, "unix:"); found {
		return net.Dial("unix", path)
	}
	return net.Dial("tcp", strings.TrimPrefix(url, "http://"))
}

func connect(url string) *conn { return newConn(must(dial(url)), "") }

func (c *conn) encode(method, target string, body []byte) []byte {
	request := must(http.NewRequest(method, "http://localhost"+target, bytes.NewReader(body)))
	if c.bearer != "" {
		request.Header.Set("Authorization", "Bearer "+c.bearer)
		request.Header.Set("Content-Type", "application/json")
	}
	var encoded bytes.Buffer
	check(request.Write(&encoded))
	return encoded.Bytes()
}

func (c *conn) send(method, target string, body []byte) {
	must(c.Write(c.encode(method, target, body)))
}

func (c *conn) head() *http.Response {
	response := must(http.ReadResponse(c.reader, nil))
	if response.StatusCode >= http.StatusBadRequest {
		log.Fatalf("%s: %s", response.Status, must(io.ReadAll(response.Body)))
	}
	return response
}

func (c *conn) receive() []byte { return must(io.ReadAll(c.head().Body)) }

func (c *conn) do(method, target string, body []byte) []byte {
	c.send(method, target, body)
	return c.receive()
}
