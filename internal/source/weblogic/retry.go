package weblogic

import (
	"context"
	"errors"
	"time"

	"github.com/mqrescue/mqrescue/internal/source/weblogic/jolokia"
)

// defaultPauses come before the repeats of a failed call.
var defaultPauses = []time.Duration{250 * time.Millisecond, time.Second, 4 * time.Second}

// retry repeats a call that changes nothing on the server, while its failure may pass.
// An operation that threw is repeated only once, as it mostly throws again.
// Nothing is repeated once a cursor would have expired.
func (s *Server) retry(ctx context.Context, call func() error) error {
	start := time.Now()
	err := call()
	for i, pause := range s.pauses {
		mayPass := errors.Is(err, jolokia.ErrInterrupted) || i == 0 && errors.Is(err, jolokia.ErrThrew)
		if !mayPass || time.Since(start)+pause >= idleSeconds*time.Second {
			break
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
		}
		err = call()
	}
	return err
}

// read makes one call that changes nothing on the server.
func (s *Server) read(ctx context.Context, request jolokia.Request, result any) error {
	return s.retry(ctx, func() error { return s.client.Call(ctx, request, result) })
}

// readBatch is read for several calls. Where one of them keeps throwing, its reply says so.
func (s *Server) readBatch(ctx context.Context, requests []jolokia.Request) (replies []jolokia.Reply, err error) {
	err = s.retry(ctx, func() error {
		if replies, err = s.client.Batch(ctx, requests); err != nil {
			return err
		}
		for _, reply := range replies {
			if err := reply.Decode(nil); errors.Is(err, jolokia.ErrThrew) {
				return err
			}
		}
		return nil
	})
	if replies != nil {
		return replies, nil
	}
	return nil, err
}
