package rewrite

import (
	"slices"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/addrmap/addrfield"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
)

const (
	reasonNoSource   = "no NServiceBus or Rebus header names the queue in which it failed"
	reasonSourceHost = "the queue in which it failed is named without its machine"
	reasonBadSource  = "the header that names the queue in which it failed holds no queue address"
)

// returning is what addressing a message to its source queue did to it.
type returning struct {
	old, source string
	wasSigned   bool
	// refusal is set in place of the rest if the message stays as it was.
	refusal Omission
}

// returnBlock returns the messages of b addressed to the queues in which they failed.
func (w *worker) returnBlock(b *dump.Block) (*dump.Block, []returning, error) {
	results := make([]returning, b.Len())
	returned, err := b.Edit(func(i int, m *dump.Message) bool {
		results[i] = w.returnMessage(m)
		return results[i].source != ""
	})
	return returned, results, err
}

func (w *worker) returnMessage(m *dump.Message) returning {
	refuse := func(reason string) returning { return returning{refusal: Omission{m.ID, m.Label, reason}} }
	if m.Origin.Redacted {
		return refuse(reasonRedacted)
	}
	headers, err := w.finder.Headers(m.Label, m.Body, m.Extension)
	if err != nil {
		return refuse(err.Error())
	}
	source, reason := w.sourceOf(headers.FailedQueue())
	if source == "" {
		return refuse(reason)
	}
	r := returning{old: m.Destination, source: source, wasSigned: m.TransportSigned()}
	m.Destination = source
	m.Label, m.Extension = headers.ForRetry(m.Label, m.Extension)
	if r.wasSigned {
		m.MSMQ = withoutSignature(*m.MSMQ)
	}
	return r
}

// sourceOf returns the format name of a failed queue, or else why it has none.
func (w *worker) sourceOf(failedQueue string) (formatName, reason string) {
	if failedQueue == "" {
		return "", reasonNoSource
	}
	queue, err := address.Parse(failedQueue)
	if err == nil {
		formatName, err = queue.FormatName()
	}
	switch {
	case err != nil && address.CheckHost(failedQueue) == nil: // a bare name
		return "", reasonSourceHost
	case err != nil || queue.Host != "" && address.CheckHost(queue.Host) != nil:
		return "", reasonBadSource
	// "." meant the machine that failed, which need not be the one that replays.
	case queue.IsLocal() && (!w.fields.has(destinationField) || len(w.mapping(formatName).Rules) == 0):
		return "", reasonSourceHost
	}
	return formatName, ""
}

// after adds the return to the outcome of mapping the returned message.
func (w *worker) after(r returning, mapped *Outcome) *Outcome {
	o := *mapped
	if r.source == "" {
		o.Status, o.Reason, o.leftOut = Refused, r.refusal.Reason, &r.refusal
		return &o
	}
	key := returnKey{mapped, r}
	if known := w.returns[key]; known != nil {
		return known
	}
	change := Change{addrfield.Destination, r.old, r.source}
	o.Changes = slices.Clone(o.Changes)
	if i := slices.IndexFunc(o.Changes, func(c Change) bool { return c.Field == change.Field && c.Old == r.source }); i >= 0 {
		o.Changes[i].Old = r.old
	} else {
		o.Changes = slices.Insert(o.Changes, 0, change)
	}
	o.Unmapped = slices.DeleteFunc(slices.Clone(o.Unmapped), func(a dump.Address) bool { return a.Field == change.Field && a.Value == r.source })
	o.Status, o.breaksSignature = max(o.Status, Rewritten), o.breaksSignature || r.wasSigned
	w.makeRoom(len(r.old) + len(r.source))
	w.returns[key] = &o
	return &o
}

type returnKey struct {
	mapped *Outcome
	returning
}
