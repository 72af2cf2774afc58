package testbed

import (
	"io"
	"net"
	"strings"
	"sync/atomic"
)

// A Link forwards TCP to the API server, and loses every byte while it is cut.
type Link struct {
	Cut atomic.Bool
	url string
}

func (b *Bed) link() *Link {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(b.T, err)
	b.T.Cleanup(func() { listener.Close() })
	link := &Link{url: "https://" + listener.Addr().String()}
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
			go link.forward(near, far)
			go link.forward(far, near)
		}
	}()
	return link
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
