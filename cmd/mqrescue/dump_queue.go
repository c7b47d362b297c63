package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/job/collect"
	"github.com/mqrescue/mqrescue/internal/live"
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

// open takes the queue names out of args and returns the other arguments as paths.
func (o *queueSourceOptions) open(ctx context.Context, a *app, args []string) (sources []collect.Source, paths []string, err error) {
	var names []string
	for _, arg := range args {
		if live.IsQueue(arg) {
			names = append(names, arg)
		} else {
			paths = append(paths, arg)
		}
	}
	if err := o.check(names); err != nil || len(names) == 0 && !o.allOutgoing {
		return nil, paths, err
	}
	service, err := loadService("run dump on the Windows machine that holds the queue and bring the archive here, or dump a packet capture of port 1801")
	if err != nil && len(names) > 0 {
		return nil, nil, fmt.Errorf("%s is no file, and reads as the name of a queue: %w", names[0], err)
	} else if err != nil {
		return nil, nil, err
	}
	sources, err = a.liveQueues(*o).Sources(ctx, service, names)
	if err == nil && len(sources) == 0 {
		a.warnf("this machine has no outgoing queue, so no messages wait to be sent")
		sources = []collect.Source{{Messages: func(func(dump.Message, error) bool) {}}}
	}
	return sources, paths, err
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

func (a *app) liveQueues(o queueSourceOptions) collect.Queues {
	return collect.Queues{
		AllOutgoing: o.allOutgoing, Pause: o.pause, Remote: o.remote,
		Unrestored: func(err error) { a.warnf("%v", err) }, Incomplete: a.incomplete,
	}
}

// queueInput opens the inputs that name a live queue.
func (a *app) queueInput(ctx context.Context) func(string) (*input.Queue, error) {
	return func(name string) (*input.Queue, error) {
		if !live.IsQueue(name) {
			return nil, nil
		}
		r, err := live.Open(name)
		if err != nil {
			return nil, err
		}
		if !a.peeksAtQueues {
			return nil, fmt.Errorf("%s is a live queue, and this command needs messages that hold still; save them with 'mqrescue dump' first", name)
		}
		source := a.liveQueues(queueSourceOptions{}).Source(ctx, r)
		return &input.Queue{Messages: source.Messages, Findings: source.Findings}, nil
	}
}
