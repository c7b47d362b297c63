package doctor

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/mqrescue/mqrescue/internal/change"
	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
)

// defaultQuota is what Windows lets all queues of a machine hold, unless it was changed. No call tells the real one.
const defaultQuota = 1 << 30

// Answer is the answer to a question that may stay open.
type Answer string

// The answers.
const (
	Yes     Answer = "yes"
	No      Answer = "no"
	Unknown Answer = "unknown"
)

func answer(yes bool) Answer {
	if yes {
		return Yes
	}
	return No
}

// Queue is a queue that messages are to go to.
type Queue struct {
	address.Address
	Exists, Transactional Answer

	// messages are to arrive, some of them transactional.
	messages, transactional int64
}

func (q *Queue) add(g change.Group) {
	q.messages += g.Messages
	if g.Transactional {
		q.transactional += g.Messages
	}
}

// misfits counts the messages that the queue would reject for their kind.
func (q *Queue) misfits() int64 {
	return map[Answer]int64{Yes: q.messages - q.transactional, No: q.transactional}[q.Transactional]
}

// askManager leaves a call that hangs to itself, since RPC cannot be interrupted.
func (o *Options) askManager(ctx context.Context, h *Host) error {
	manager := o.Service.At(h.Name)
	machine, err := within(ctx, o, manager.Machine)
	if err != nil {
		return err
	}
	h.BytesInUse = machine.Bytes
	paths := map[string]string{}
	for _, path := range machine.Private {
		h.computer = address.HostOf(path)
		paths[strings.ToLower(address.QueueOf(path))] = path
	}
	for _, q := range h.Queues {
		if !q.IsPrivate {
			continue // Public queues are listed in the directory.
		}
		path, exists := paths[`private$\`+strings.ToLower(q.Name)]
		q.Exists = answer(exists)
		if !exists || errors.Is(err, errSilent) {
			continue
		}
		// A queue that is empty and not open does not tell its kind.
		var status mqrt.Status
		status, err = within(ctx, o, func() (mqrt.Status, error) { return manager.Status("DIRECT=OS:" + path) })
		if !status.Outgoing && (status.Transactional == "YES" || status.Transactional == "NO") {
			q.Transactional = answer(status.Transactional == "YES")
		}
	}
	return nil
}

var errSilent = errors.New("it did not answer in time; check that TCP ports 135, 2103 and 2105 are open")

func within[T mqrt.Machine | mqrt.Status](ctx context.Context, o *Options, call func() (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, o.Timeout)
	defer cancel()
	var result, none T
	ended := make(chan error, 1)
	go func() {
		var err error
		result, err = call()
		ended <- err
	}()
	select {
	case err := <-ended:
		return result, err
	case <-ctx.Done():
		return none, errSilent
	}
}

// isAlias reports whether a queue is named by a host name other than the machine's own.
func (h *Host) isAlias(q *Queue) bool {
	_, isIP := q.IP()
	named, _, _ := strings.Cut(h.Name, ".")
	own, _, _ := strings.Cut(strings.ToLower(h.computer), ".")
	// A NetBIOS name is the first 15 characters of the DNS name.
	return !isIP && !q.IsLocal() && own != "" && fmt.Sprintf("%.15s", named) != fmt.Sprintf("%.15s", own)
}

func (r *Report) judgeQueues() {
	var unasked, full, missing, misfits, aliases tally
	var why error
	for _, h := range r.Hosts {
		if h.Unasked != nil {
			unasked.add(h.Name, h.messages)
			why = h.Unasked
		}
		if max(h.BytesInUse, 0)+h.bytes > defaultQuota {
			full.add(h.Name, h.messages)
		}
		for _, q := range h.Queues {
			if q.Exists == No {
				missing.add(q.String(), q.messages)
			}
			if q.misfits() > 0 {
				misfits.add(q.String(), q.misfits())
			}
			if h.isAlias(q) {
				aliases.add(q.String()+" is on "+h.computer, q.messages)
			}
		}
	}
	for _, f := range []struct {
		tally
		code, text string
	}{
		{missing, "queue-missing", "No such queue exists: %s. Create it, or correct its name. A queue in a cluster role is reached by the role's own name or address."},
		{misfits, "wrong-kind", "These queues would reject messages, as a transactional queue takes only transactional ones, and a plain queue only plain ones: %s. " +
			"Create the queue as the other kind, or send with --transactional."},
		{aliases, "not-own-name", "MSMQ drops a message whose DIRECT=OS: name is not the machine's own, unless IgnoreOSNameValidation is set there: %s. " +
			"Use that name, or DIRECT=TCP: with the IP address."},
		{full, "over-default-quota", "With what is to be sent, these would hold more than MSMQ's default quota of 1 GB: %s. Their real quota is unknown. " +
			"Check it there with Get-MsmqQueueManager, or send in parts while the application reads."},
	} {
		if f.names != nil {
			r.problem(f.code, f.messages, f.text, f.tally)
		}
	}
	if unasked.names != nil {
		r.remark("queues-unknown", unasked.messages, "The management interface told nothing of the queues on %s: %v.", unasked, why)
	}
}
