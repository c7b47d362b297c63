package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/job/collect"
	"github.com/mqrescue/mqrescue/internal/source/input"
)

// queueSourceOptions are dump's flags for live MSMQ queues.
type queueSourceOptions struct {
	allOutgoing, pause, remote bool
}

func (o *queueSourceOptions) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.allOutgoing, "all-outgoing", false, "read every outgoing MSMQ queue of this Windows machine")
	cmd.Flags().BoolVar(&o.pause, "pause", false, "pause an outgoing queue while reading it, then restore its state")
	cmd.Flags().BoolVar(&o.remote, "remote", false, "read the named queue on its own machine, not the outgoing queue for it here")
}

// open finds the queues with these names. It asks nothing of MSMQ unless some queue is wanted.
func (o *queueSourceOptions) open(ctx context.Context, a *app, names []string) ([]input.Queue, error) {
	if err := o.check(names); err != nil || len(names) == 0 && !o.allOutgoing {
		return nil, err
	}
	service, err := loadService("run dump on the Windows machine that holds the queue and bring the archive here, or dump a packet capture of port 1801")
	if err != nil && len(names) > 0 {
		return nil, fmt.Errorf("%s is no file, and reads as the name of a queue: %w", names[0], err)
	} else if err != nil {
		return nil, err
	}
	queues, err := collect.Queues{
		AllOutgoing: o.allOutgoing, Pause: o.pause, Remote: o.remote,
		Unrestored: func(err error) { a.warnf("%v", err) }, Incomplete: a.incomplete,
	}.Open(ctx, service, names)
	if err == nil && len(queues) == 0 {
		a.warnf("this machine has no outgoing queue, so no messages wait to be sent")
		queues = []input.Queue{{Messages: func(func(dump.Message, error) bool) {}}}
	}
	return queues, err
}

func (o *queueSourceOptions) check(names []string) error {
	switch {
	case o.remote && (o.pause || o.allOutgoing):
		return errors.New("--remote reads another machine's queue, while --pause and --all-outgoing are for outgoing queues here; MSMQ cannot read those remotely, so run dump on that machine")
	case len(names) == 0 && (o.remote || o.pause && !o.allOutgoing):
		return errors.New(`--pause and --remote need the name of a live queue, such as 'DIRECT=TCP:192.0.2.1\private$\orders'`)
	}
	return nil
}
