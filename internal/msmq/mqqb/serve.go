package mqqb

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"
)

// MaxConnections bounds the connections that one listener serves at a time.
const MaxConnections = 256

// Serve calls serve on a goroutine of its own for each connection, and closes
// those beyond MaxConnections at once. When ctx ends it closes the listener,
// gives the connections a moment, closes them too, and waits for the calls.
func Serve(ctx context.Context, listener net.Listener, serve func(net.Conn)) {
	defer listener.Close()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	var running sync.WaitGroup
	defer running.Wait()
	slots := make(chan struct{}, MaxConnections)
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			// Running out of descriptors passes, and so does a connection reset in the backlog.
			time.Sleep(50 * time.Millisecond)
			continue
		}
		select {
		case slots <- struct{}{}:
			running.Go(func() {
				defer func() { <-slots }()
				defer conn.Close()
				defer context.AfterFunc(ctx, func() { time.AfterFunc(closeWait, func() { _ = conn.Close() }) })()
				serve(conn)
			})
		default:
			_ = conn.Close()
		}
	}
}
