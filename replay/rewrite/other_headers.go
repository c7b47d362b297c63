package rewrite

import (
	"bytes"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/addrmap/addrfield"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
)

// labelField stands for the label, in which NServiceBus's subscription storage keeps a subscriber.
const labelField = "label"

// noteOtherHeaders adds to each outcome the old addresses that no field covers:
// those in bus headers that are not known to route, and a label that is one.
// Traits leave them out, since they may be any text, an e-mail address for one.
func (w *worker) noteOtherHeaders(b *dump.Block, outcomes []*Outcome) error {
	rows := b.Rows()
	if len(w.rules.Rules()) == 0 || !slices.ContainsFunc(rows, mayBeFromBus) {
		return nil
	}
	if err := b.ReadColumn(dump.Extensions, &w.extensions); err != nil {
		return err
	}
	if err := b.ReadColumn(dump.Labels, &w.labels); err != nil {
		return err
	}
	for i, row := range rows {
		if mayBeFromBus(row) {
			if old := w.otherOldAddresses(w.labels.At(int(row.Index)), w.extensions.At(int(row.Index))); old != nil {
				outcomes[i] = w.withLeft(outcomes[i], old)
			}
		}
	}
	return nil
}

func mayBeFromBus(row dump.Row) bool { return !row.Traits.WCF && !row.Traits.JMS }

func (w *worker) otherOldAddresses(label, extension []byte) (old []dump.Address) {
	if bytes.IndexByte(label, '@') > 0 && !bytes.ContainsAny(label, " <") {
		// From version 6 the subscriber's name follows a bar.
		if subscriber, _, _ := strings.Cut(string(label), "|"); w.isOld(subscriber) {
			old = append(old, dump.Address{Field: labelField, Value: subscriber})
		}
	}
	if len(extension) == 0 {
		return old
	}
	headers, _ := w.finder.Headers("", nil, extension) // The plan reports malformed headers.
	for name, value := range headers.Unrouted() {
		if a := (dump.Address{Field: addrfield.Header + ":" + name, Value: value}); w.isOld(value) && !slices.Contains(old, a) {
			if old = append(old, a); len(old) == maxOtherAddresses {
				break
			}
		}
	}
	return old
}

const (
	maxOtherAddresses = 64
	maxOtherLength    = 2048
)

func (w *worker) isOld(text string) bool {
	if len(text) > maxOtherLength || !strings.ContainsAny(text, `@\/=`) || !w.mapping(text).isWanted() {
		return false
	}
	// APP1\service is more likely an account than a public queue.
	a, _ := address.Parse(text)
	return a.Form != address.Path || a.IsPrivate
}

type leftKey struct {
	outcome   *Outcome
	addresses string
}

// withLeft returns o with more old addresses left, shared among the messages that have the same.
func (w *worker) withLeft(o *Outcome, old []dump.Address) *Outcome {
	key := leftKey{outcome: o}
	for _, a := range old {
		key.addresses += a.Field + "\x00" + a.Value + "\x00"
	}
	with := w.lefts[key]
	if with == nil {
		with = new(*o)
		with.left = slices.Concat(o.left, old)
		w.makeRoom(2 * len(key.addresses))
		w.lefts[key] = with
	}
	return with
}
