package input

import (
	"context"
	"crypto/sha256"
	"hash"
	"io"
	"time"
)

// interruptGrace is how long a pipe is still read after Ctrl-C. The same key
// stops the program that feeds it, whose last bytes are worth having.
const interruptGrace = 300 * time.Millisecond

// pipe reads an input that may block for ever, and gives up when ctx ends.
type pipe struct {
	ctx    context.Context
	source io.Reader
	taken  bool
	hash   hash.Hash
	size   int64

	buffer, unread []byte
	err            error
	deadline       <-chan time.Time
}

func newPipe(ctx context.Context, source io.Reader) *pipe {
	return &pipe{ctx: ctx, source: source, hash: sha256.New(), buffer: make([]byte, 256<<10)}
}

func (p *pipe) Read(b []byte) (int, error) {
	if len(p.unread) == 0 && p.err == nil {
		p.unread, p.err = p.fill()
		p.hash.Write(p.unread)
		p.size += int64(len(p.unread))
	}
	if len(p.unread) == 0 {
		return 0, p.err
	}
	n := copy(b, p.unread)
	p.unread = p.unread[n:]
	return n, nil
}

func (p *pipe) fill() ([]byte, error) {
	type result struct {
		n   int
		err error
	}
	done := make(chan result, 1)
	go func() {
		n, err := p.source.Read(p.buffer)
		done <- result{n, err}
	}()
	if p.deadline == nil {
		select {
		case r := <-done:
			return p.buffer[:r.n], r.err
		case <-p.ctx.Done():
			p.deadline = time.After(interruptGrace)
		}
	}
	select {
	case r := <-done:
		return p.buffer[:r.n], r.err
	case <-p.deadline:
		return nil, context.Cause(p.ctx)
	}
}
