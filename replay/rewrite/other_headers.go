package rewrite

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/addrmap/addrfield"
	"github.com/mqrescue/mqrescue/internal/body/busheader"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
	"github.com/mqrescue/mqrescue/internal/text/charset"
)

// These stand for the label, in which NServiceBus's subscription storage keeps
// a subscriber, and for an extension that no known bus wrote.
const labelField, extensionField = "label", "extension"

// noteOtherHeaders adds to each outcome the old addresses that no field covers:
// those in bus headers that are not known to route, in a label, or in an extension that no bus wrote.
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
	if slices.ContainsFunc(rows, hasEnvelope) {
		if err := b.ReadColumn(dump.Bodies, &w.bodies); err != nil {
			return err
		}
	}
	for i, row := range rows {
		if !mayBeFromBus(row) {
			continue
		}
		var envelope []byte
		if hasEnvelope(row) {
			envelope = w.bodies.At(int(row.Index))
		}
		if old := w.otherOldAddresses(w.labels.At(int(row.Index)), envelope, w.extensions.At(int(row.Index))); old != nil {
			outcomes[i] = w.withLeft(outcomes[i], old)
		}
	}
	return nil
}

func mayBeFromBus(row dump.Row) bool { return !row.Traits.WCF && !row.Traits.JMS }

// hasEnvelope tells a MassTransit message, whose headers are in its body.
func hasEnvelope(row dump.Row) bool {
	return slices.ContainsFunc(row.Traits.Addresses, func(a dump.Address) bool {
		return a.Field == addrfield.Header && busheader.IsMassTransitURI(a.Value)
	})
}

func (w *worker) otherOldAddresses(label, envelope, extension []byte) (old []dump.Address) {
	note := func(field, text string) {
		if a := (dump.Address{Field: field, Value: text}); len(old) < maxOtherAddresses && w.isOld(a) && !slices.Contains(old, a) {
			old = append(old, a)
		}
	}
	tags := ""
	if busheader.MayBeInLabel(label) {
		tags = string(label)
	} else if (bytes.IndexByte(label, '@') > 0 || bytes.IndexByte(label, '\\') > 0) && !bytes.ContainsAny(label, " <") {
		subscriber, _, _ := strings.Cut(string(label), "|") // From version 6 the subscriber's name follows a bar.
		note(labelField, subscriber)
	}
	if len(extension) == 0 && len(envelope) == 0 && tags == "" {
		return old
	}
	headers, _ := w.finder.Headers(tags, envelope, extension) // The plan reports malformed headers.
	for name, value := range headers.Unrouted() {
		note(addrfield.Header+":"+name, value)
	}
	if (headers.Bus == "" || headers.Bus == busheader.MassTransit) && bytes.ContainsAny(extension, `@\/`) {
		if text := charset.Detect(extension).AppendDecoded(nil, extension); utf8.Valid(text) {
			for item := range busheader.Items(string(text)) {
				note(extensionField, item)
			}
		}
	}
	return old
}

const (
	maxOtherAddresses = 64
	maxOtherLength    = 2048
)

func (w *worker) isOld(a dump.Address) bool {
	if len(a.Value) > maxOtherLength || !strings.ContainsAny(a.Value, `@\/=`) || !w.mapping(a.Value).isWanted() {
		return false
	}
	// APP1\service is a public queue, except in a header that names an account.
	parsed, _ := address.Parse(a.Value)
	return parsed.Form != address.Path || parsed.IsPrivate || !namesAccount(a.Field)
}

func namesAccount(header string) bool {
	header = strings.ToLower(header)
	return slices.ContainsFunc([]string{"winid", "user", "identity", "account", "principal"}, func(word string) bool { return strings.Contains(header, word) })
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
