package testbed

import (
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
)

// A Link forwards TCP to the API server, and loses every byte while it is cut.
type Link struct {
	Cut atomic.Bool
	URL string

	conns sync.Map
}

func (b *Bed) link() *Link {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(b.T, err)
	b.T.Cleanup(func() { listener.Close() })
	link := &Link{URL: "https://" + listener.Addr().String()}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", strings.TrimPrefix(b.Server, "https://"))
			if err != nil {
				near.Close()
				continue
			}
			link.conns.Store(near, nil)
			go link.forward(near, far)
			go link.forward(far, near)
		}
	}()
	return link
}

// Heal ends a cut, and resets the connections that lost bytes to it.
func (l *Link) Heal() {
	l.conns.Range(func(conn, _ any) bool { conn.(net.Conn).Close(); return true })
	l.Cut.Store(false)
}

func (l *Link) forward(from io.Reader, to io.WriteCloser) {
	defer to.Close()
	buffer := make([]byte, 16<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		if !l.Cut.Load() {
			to.Write(buffer[:n])
		}
	}
}
