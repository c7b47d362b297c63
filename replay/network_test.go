package replay

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"sync"
	"time"
)

var (
	errReset   = errors.New("connection reset")
	errRefused = errors.New("connection refused")
)

// simNetwork is a stand-in for TCP inside a synctest bubble. It opens no socket.
type simNetwork struct {
	mu        sync.Mutex
	listeners map[string]*simListener
	dialled   []string
	// tamper, if set, may rig each new connection's two directions, or fail the dial.
	tamper func(out, back *simPipe) error
}

const senderIP = "192.0.2.200"

func ip(text string) netip.Addr { return netip.MustParseAddr(text) }

func (n *simNetwork) listen(address string) (net.Listener, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.listeners[address] != nil {
		return nil, errors.New("address already in use")
	}
	if n.listeners == nil {
		n.listeners = map[string]*simListener{}
	}
	n.listeners[address] = &simListener{n, address, make(chan net.Conn), make(chan struct{})}
	return n.listeners[address], nil
}

func (n *simNetwork) dial(ctx context.Context, from netip.Addr, to string) (net.Conn, error) {
	if !from.IsValid() {
		from = netip.MustParseAddr(senderIP)
	}
	out, back := newSimPipe(), newSimPipe()
	out.twin, back.twin = back, out
	n.mu.Lock()
	n.dialled = append(n.dialled, to)
	listener := n.listeners[to]
	failed := listener == nil || n.tamper != nil && n.tamper(out, back) != nil
	n.mu.Unlock()
	if !failed {
		near, far := net.TCPAddrFromAddrPort(netip.AddrPortFrom(from, 50000)), listener.Addr()
		select {
		case listener.incoming <- &simConn{out, back, far, near}:
			return &simConn{back, out, near, far}, nil
		case <-listener.closed:
		case <-ctx.Done():
		}
	}
	return nil, &net.OpError{Op: "dial", Err: errRefused}
}

func (n *simNetwork) lookup(_ context.Context, host string) ([]netip.Addr, error) {
	if host != "node.example" {
		return nil, errors.New("no such host")
	}
	return []netip.Addr{netip.MustParseAddr(hostB)}, nil
}

func (n *simNetwork) dials() int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return len(n.dialled)
}

type simListener struct {
	network  *simNetwork
	address  string
	incoming chan net.Conn
	closed   chan struct{}
}

func (l *simListener) Addr() net.Addr {
	return net.TCPAddrFromAddrPort(netip.MustParseAddrPort(l.address))
}

func (l *simListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.incoming:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *simListener) Close() error {
	l.network.mu.Lock()
	defer l.network.mu.Unlock()
	if l.network.listeners[l.address] == l {
		delete(l.network.listeners, l.address)
		close(l.closed)
	}
	return nil
}

// simPipe is one direction of a connection.
type simPipe struct {
	twin *simPipe
	// budget, unless negative, is the bytes that get through. Then the connection
	// is reset or, if silent, swallows the rest.
	budget int
	silent bool
	// beforeWrite, if set, can fail a write.
	beforeWrite func() error

	mu       sync.Mutex
	changed  *sync.Cond
	data     []byte
	end      error
	deadline time.Time
}

func newSimPipe() *simPipe {
	p := &simPipe{budget: -1}
	p.changed = sync.NewCond(&p.mu)
	return p
}

func (p *simPipe) finish(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if errors.Is(err, net.ErrClosed) {
		p.data, p.end = nil, err
	} else if p.end == nil {
		p.end = err
	}
	p.changed.Broadcast()
}

func (p *simPipe) reset() {
	p.finish(errReset)
	p.twin.finish(errReset)
}

type simConn struct {
	in, out       *simPipe
	local, remote net.Addr
}

func (c *simConn) Read(b []byte) (int, error) {
	p := c.in
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.data) == 0 {
		if p.end != nil {
			return 0, p.end
		}
		if !time.Now().Before(p.deadline) {
			return 0, os.ErrDeadlineExceeded
		}
		timer := time.AfterFunc(time.Until(p.deadline), func() { p.finish(nil) })
		p.changed.Wait()
		timer.Stop()
	}
	n := copy(b, p.data)
	p.data = p.data[n:]
	return n, nil
}

func (c *simConn) Write(b []byte) (int, error) {
	p := c.out
	if p.beforeWrite != nil {
		if err := p.beforeWrite(); err != nil {
			return 0, err
		}
	}
	p.mu.Lock()
	if p.end != nil {
		p.mu.Unlock()
		return 0, errReset
	}
	n := len(b)
	if p.budget >= 0 {
		n = min(n, p.budget)
		p.budget -= n
	}
	p.data = append(p.data, b[:n]...)
	p.changed.Broadcast()
	p.mu.Unlock()
	if n < len(b) && !p.silent {
		p.reset()
	}
	return len(b), nil
}

func (c *simConn) Close() error {
	c.in.finish(net.ErrClosed)
	return c.CloseWrite()
}

func (c *simConn) CloseWrite() error {
	c.out.finish(io.EOF)
	return nil
}

func (c *simConn) SetReadDeadline(t time.Time) error {
	c.in.mu.Lock()
	defer c.in.mu.Unlock()
	c.in.deadline = t
	return nil
}

func (c *simConn) SetDeadline(t time.Time) error    { return c.SetReadDeadline(t) }
func (c *simConn) SetWriteDeadline(time.Time) error { return nil }
func (c *simConn) LocalAddr() net.Addr              { return c.local }
func (c *simConn) RemoteAddr() net.Addr             { return c.remote }
