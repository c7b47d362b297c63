package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/internal/msmq/mqqb"
	"github.com/mqrescue/mqrescue/internal/msmq/peer"
	"github.com/mqrescue/mqrescue/internal/text/safetext"
	"github.com/mqrescue/mqrescue/reports"
)

// maxConnectionWarnings keeps a port scan from filling the screen.
const maxConnectionWarnings = 25

type listenOptions struct {
	output               outputOptions
	report               reportOptions
	addr                 string
	window               uint16
	plain, transactional []string
}

func newListenCommand(a *app) *cobra.Command {
	var o listenOptions
	cmd := &cobra.Command{
		Use:   "listen -o A.mqa [--addr 127.0.0.1:1801]",
		Short: "Receive MSMQ messages into an archive, for rehearsals",
		Long: `Take MSMQ messages as a queue manager would, and write them to an archive. Each
is acknowledged only once it is on disk. Ctrl-C finishes the archive.
'mqrescue replay' recognises this receiver, and never takes it for a delivery.

Every queue name is taken, unless --queue or --transactional-queue says which
queues exist. Nothing is ever dialled: acknowledgments go back on the sender's
own connection. There is no authentication, so listen only where you trust the network.`,
		Example: `  mqrescue listen -o rehearsal.mqa
  mqrescue listen -o rehearsal.mqa --addr 127.0.0.1:0 --transactional-queue 'private$\orders'`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return usageError(cmd, "listen takes no input; name its archive with -o")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return runListen(cmd.Context(), a, o) },
	}
	o.output.register(cmd)
	o.report.register(cmd)
	cmd.Flags().StringVar(&o.addr, "addr", "127.0.0.1:1801", "listen on this `ADDR:PORT`; port 0 picks a free one")
	cmd.Flags().Uint16Var(&o.window, "window", mqqb.MaxWindow, "let a sender have `N` messages unacknowledged")
	cmd.Flags().StringArrayVar(&o.plain, "queue", nil, "act as if this non-transactional `queue` existed, such as 'private$\\audit'; may be repeated")
	cmd.Flags().StringArrayVar(&o.transactional, "transactional-queue", nil, "act as if this transactional `queue` existed; may be repeated")
	return cmd
}

func runListen(ctx context.Context, a *app, o listenOptions) error {
	if err := o.output.check(); err != nil {
		return err
	}
	if o.window == 0 || o.window > mqqb.MaxWindow {
		return fmt.Errorf("--window %d is out of range; give a number from 1 to %d", o.window, mqqb.MaxWindow)
	}
	listener, err := net.Listen("tcp", o.addr)
	if err != nil {
		if cause, ok := errors.AsType[*net.OpError](err); ok {
			err = cause.Err
		}
		return fmt.Errorf("cannot listen on %s: %w; give --addr a free ADDR:PORT of this machine, such as 127.0.0.1:0", o.addr, err)
	}
	defer listener.Close()
	o.output.fast = true
	w, err := a.createArchive(o.output, nil, true)
	if err != nil {
		return err
	}
	defer w.Abort()
	fmt.Fprintf(a.stderr, "listening on %s\n", listener.Addr())

	warnings := 0
	stats, err := peer.Serve(ctx, listener, w, peer.Options{
		Window: o.window, Judge: peer.OnlyQueues(o.plain, o.transactional), Rehearsal: true,
		Warn: func(sender netip.AddrPort, err error) {
			if warnings++; warnings <= maxConnectionWarnings {
				a.warnf("the connection from %s ended: %s", sender, safetext.Terminal(err.Error()))
			}
		},
	})
	if err != nil {
		return keepUnfinished(w, o.output, err)
	}
	if err := w.Close(); err != nil {
		return fmt.Errorf("%w\nThe messages are kept in %s; save them with 'mqrescue recover'", err, w.PartialName())
	}
	if stats.Rejected > 0 {
		a.incomplete()
	}
	return a.report(&reports.Document{Title: "Messages received", Parts: []reports.Part{reports.Facts{
		{Key: "messages", Label: "Messages", Value: reports.Count(stats.Stored)},
		{Key: "duplicates", Label: "Duplicates dropped", Value: reports.Count(stats.Duplicates)},
		{Key: "out_of_order", Label: "Out of order, dropped", Value: reports.Count(stats.OutOfOrder)},
		{Key: "rejected", Label: "Rejected", Value: reports.Count(stats.Rejected)},
		{Key: "connections", Label: "Connections", Value: reports.Count(stats.Connections)},
		{Key: "archive", Label: "Archive", Value: reports.Text(o.output.path)},
	}}}, o.report)
}
