package leasehold

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"reflect"
	"syscall"
	"time"
)

const (
	maxWrapperDepth   = 16
	closedPollingTime = time.Second
)

var errHiddenConnection = errors.New("leasehold: can't reach the upgraded connection to close it " +
	"with the term; make leasehold's transport the first wrapper")

// client-go adds the Upgrade header below its wrappers, so only the other two show an exec here.
func asksForUpgrade(request *http.Request) bool {
	for _, name := range []string{"Upgrade", "Sec-Websocket-Protocol", "X-Stream-Protocol-Version"} {
		if _, present := request.Header[name]; present {
			return true
		}
	}
	return false
}

// superviseUpgrade ends the flight, and closes the connection, when the permit is revoked. No
// context reaches a connection that has switched protocols.
func (f *flight) superviseUpgrade(caller context.Context, response *http.Response, next http.RoundTripper) error {
	if body, ok := response.Body.(io.ReadWriteCloser); ok {
		f.closeOnLanding(body)
		f.landWith(caller)
		response.Body = upgradedBody{body, f}
		return nil
	}
	conn := keptConnection(reflect.ValueOf(next), maxWrapperDepth)
	if conn == nil {
		response.Body.Close()
		return errHiddenConnection
	}
	f.closeOnLanding(conn)
	go func() {
		for f.Err() == nil && !isClosed(conn) {
			sleep(f, closedPollingTime)
		}
		f.land()
	}()
	return nil
}

type upgradedBody struct {
	io.ReadWriteCloser
	flight *flight
}

func (b upgradedBody) Close() error {
	defer b.flight.land()
	return b.ReadWriteCloser.Close()
}

type webSocket interface{ UnderlyingConn() net.Conn }

// keptConnection finds the socket of client-go's SPDY and WebSocket round trippers. Each serves one
// request, answers with an empty body, and keeps the connection in a field that SPDY's doesn't
// export.
func keptConnection(roundTripper reflect.Value, depth int) net.Conn {
	for roundTripper.Kind() == reflect.Interface || roundTripper.Kind() == reflect.Pointer {
		roundTripper = roundTripper.Elem()
	}
	if roundTripper.Kind() != reflect.Struct || depth == 0 {
		return nil
	}
	for i := range roundTripper.NumField() {
		var conn net.Conn
		switch field := roundTripper.Field(i); {
		case implements[http.RoundTripper](field):
			conn = keptConnection(field, depth-1)
		case field.CanAddr() && (implements[net.Conn](field) || implements[webSocket](field)) && !field.IsZero():
			conn = socketOf(reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem().Interface())
		}
		if conn != nil {
			return conn
		}
	}
	return nil
}

func implements[Interface any](value reflect.Value) bool {
	return value.Type().Implements(reflect.TypeFor[Interface]())
}

// socketOf goes below TLS, whose Close can block on a peer that is out of reach.
func socketOf(conn any) net.Conn {
	switch layer := conn.(type) {
	case webSocket:
		return socketOf(layer.UnderlyingConn())
	case *tls.Conn:
		return socketOf(layer.NetConn())
	}
	socket, _ := conn.(net.Conn)
	return socket
}

func isClosed(conn net.Conn) bool {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return false
	}
	raw, err := socket.SyscallConn()
	return err != nil || raw.Control(func(uintptr) {}) != nil
}
