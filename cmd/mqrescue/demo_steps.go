package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/change"
	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/text/safetext"
)

// demo tells the story of samples/incident.pcap and runs its commands in the
// current folder. After its first failure it does nothing more.
type demo struct {
	app *app
	// keptIn is the folder as the user knows it, and empty if it is temporary.
	keptIn string
	steps  int
	err    error
}

const demoChange = "fixed.mqa"

func (d *demo) rescue(ctx context.Context) error {
	d.say(`A queue server has moved, but three web servers kept sending to its old address,
192.0.2.10, where nothing was stored. All that is left of the messages is a
packet capture. The incident is made up; the commands and their output are real.`)
	if d.keptIn != "" {
		d.say("\n$ " + safetext.Command([]string{"cd", d.keptIn}))
	}

	d.step("Save the messages", `An archive keeps every message with all its properties, under checksums.`)
	d.run(ctx, exitDone, "dump", "incident.pcap", "-o", "stuck.mqa")

	d.step("See where they were going", `A WCF message names its queue in three places: destination, via and to.`)
	d.run(ctx, exitDone, "analyze", "stuck.mqa")

	d.step("Read one", `The body is binary XML, so a text search and replace would break its lengths.`)
	d.run(ctx, exitDone, "show", "stuck.mqa", "--limit", "1", "--body")

	d.step("Plan the change", `Here the new server is this machine. WCF gave its messages a day to live, which
is over, so --renew gives them another. The readdressed messages and the plan go
into a second archive, and the ticket is for whoever must approve the change.`)
	d.run(ctx, exitDone, "ticket", "stuck.mqa", "--map", "192.0.2.10=127.0.0.1", "--renew", "--transport", "wire", "--id", "INC1", "-o", demoChange)
	d.say(`
MSMQ's transport signature, which WCF adds by default, is no obstacle. But one
order has an XML signature that an edit would break, so only its destination
changed. That order can still be delivered.`)

	d.step("Deliver them", `A listener stands in for the new server. Under the ticket's code, replay does what
the plan says. Each message goes to its own queue over MSMQ's protocol, and counts
as confirmed once the receiver says it arrived.`)
	d.deliver(ctx)

	d.conclude()
	return d.err
}

func (d *demo) say(text string) {
	if d.err == nil {
		_, d.err = fmt.Fprintln(d.app.stdout, text)
	}
}

func (d *demo) step(title, explanation string) {
	d.steps++
	heading := fmt.Sprintf("Step %d: %s", d.steps, title)
	d.say("\n\n" + heading + "\n" + strings.Repeat("=", len(heading)) + "\n" + explanation)
}

func (d *demo) prompt(args []string, suffix string) {
	d.say("\n$ " + safetext.Command(append([]string{"mqrescue"}, args...)) + suffix)
}

func (d *demo) run(ctx context.Context, wantCode int, args ...string) {
	d.prompt(args, "")
	if d.err == nil {
		d.check(ctx, args[0], run(ctx, args, d.app.stdin, d.app.stdout, d.app.stderr), wantCode)
	}
}

func (d *demo) check(ctx context.Context, command string, code, wantCode int) {
	switch {
	case d.err != nil:
	case ctx.Err() != nil:
		d.err = context.Cause(ctx)
	case code != wantCode:
		d.err = fmt.Errorf("the demo stopped because %s ended with exit code %d; its output above says why", command, code)
	}
}

// deliver replays the archive to a listen command that runs meanwhile.
func (d *demo) deliver(ctx context.Context) {
	args := []string{"listen", "-o", "received.mqa", "--addr", "127.0.0.1:0"}
	d.prompt(args, "    # in a second terminal")
	if d.err != nil {
		return
	}
	listening, stop := context.WithCancel(ctx)
	defer stop()
	var output bytes.Buffer
	addresses, ended := make(chan string, 1), make(chan int, 1)
	go func() {
		ended <- run(listening, args, d.app.stdin, &output, addressCatcher{addresses, d.app.stderr})
		close(addresses)
	}()
	if address, ok := <-addresses; ok {
		_, port, _ := net.SplitHostPort(address)
		d.say(listeningPrefix + address)
		d.run(ctx, exitDone, "replay", demoChange, "--approved", d.code(), "--port", port, "--ack-listen", "127.0.0.1:0", "--execute")
	}
	stop()
	d.check(ctx, "listen", <-ended, exitDone)
	d.say("\nAfter Ctrl-C, the listener reports:\n" + strings.TrimRight(output.String(), "\n"))
}

// code returns what the reader copies from the ticket.
func (d *demo) code() string {
	r, err := dump.Open(demoChange)
	if err != nil {
		d.err = err
		return ""
	}
	defer r.Close()
	plan, err := change.Read(demoChange, r.Manifest())
	if plan == nil {
		d.err = err
		return ""
	}
	return plan.Code
}

const listeningPrefix = "listening on "

// addressCatcher takes the address that listen announces, and passes its other diagnostics on.
type addressCatcher struct {
	addresses chan<- string
	rest      io.Writer
}

func (c addressCatcher) Write(line []byte) (int, error) {
	address, ok := strings.CutPrefix(string(line), listeningPrefix)
	if !ok {
		return c.rest.Write(line)
	}
	c.addresses <- strings.TrimSpace(address)
	return len(line), nil
}

// conclude takes the count from the journal, and holds it against what the listener stored.
func (d *demo) conclude() {
	if d.err != nil {
		return
	}
	confirmed, total, journalErr := countConfirmed(demoChange)
	received, archiveErr := countMessages("received.mqa")
	if d.err = errors.Join(journalErr, archiveErr); d.err != nil {
		return
	}
	if confirmed != received {
		d.err = fmt.Errorf("replay confirmed %d messages, but the listener stored %d", confirmed, received)
		return
	}
	if d.keptIn == "" {
		d.say("\n\nTo keep these files and try other commands on them, run: mqrescue demo practice")
	} else {
		d.say("\n\nThe files are in " + safetext.Terminal(d.keptIn) + `. Other commands to try there:
  mqrescue ticket fixed.mqa --report-file ticket.html
  mqrescue timeline incident.pcap
  mqrescue search 'Desk lamp' stuck.mqa
  mqrescue diff stuck.mqa fixed.mqa`)
	}
	d.say(fmt.Sprintf("\n%d of %d messages confirmed.", confirmed, total))
}

func countMessages(path string) (int, error) {
	r, err := dump.Open(path)
	if err != nil {
		return 0, err
	}
	defer r.Close()
	count := 0
	for _, err := range r.Messages() {
		if err != nil {
			return 0, err
		}
		count++
	}
	return count, nil
}

func countConfirmed(archive string) (confirmed, total int, err error) {
	j, err := ledger.ReadJournal(ledger.PathFor(archive), archive)
	if err != nil {
		return 0, 0, err
	}
	for _, group := range j.Groups() {
		total += group.Messages
		if group.State() == ledger.Confirmed {
			confirmed += group.Messages
		}
	}
	return confirmed, total, nil
}
