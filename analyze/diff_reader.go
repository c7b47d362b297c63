package analyze

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unique"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/busheader"
	"github.com/mqrescue/mqrescue/internal/wcf"
)

// The fields have the names of the JSON Lines record, or else those of [dump.Address].
const (
	diffAddressFields = "destination response_queue admin_queue via to reply-to fault-to from header"
	diffOtherFields   = "label sent expires priority recoverable transactional correlation_id app_specific body_type class state " +
		"action body extension msmq jms unknown"
	// diffTransitFields describe the journey or the place of storage, and differ between any two copies of a message.
	diffTransitFields = "msmq.hops msmq.arrived msmq.version msmq.abort_count msmq.move_count msmq.destination_manager " +
		"msmq.time_to_reach_queue msmq.time_to_be_received msmq.transaction.sequence_id msmq.transaction.number msmq.transaction.previous " +
		"jms.consumer jms.transaction jms.sequence jms.size"
)

// diffReader turns blocks into records.
type diffReader struct{ ignored map[string]bool }

func newDiffReader(ignore []string) (*diffReader, error) {
	known := strings.Fields(diffAddressFields + " " + diffOtherFields)
	r := &diffReader{ignored: map[string]bool{}}
	for _, name := range slices.Concat(ignore, strings.Fields(diffTransitFields)) {
		name = strings.TrimSpace(name)
		if group, _, _ := strings.Cut(name, "."); !slices.Contains(known, group) {
			return nil, fmt.Errorf("%q is not a field that can be ignored; choose from %s, or a part such as msmq.acknowledge", name, strings.Join(known, ", "))
		}
		r.ignored[name] = true
	}
	return r, nil
}

// diffBuilder is the state for one block.
type diffBuilder struct {
	*diffReader
	wcf       wcf.Splicer
	bus       busheader.Splicer
	own, list diffList
	scratch   []byte
}

// diffSharedKey tells the messages of a block whose shared fields are equal.
type diffSharedKey struct {
	traits *dump.Traits
	msmq   *dump.MSMQ
	jms    *dump.JMS
}

func (r *diffReader) read(block *dump.Block) ([]*diffRecord, error) {
	messages, err := block.Messages()
	if err != nil {
		return nil, err
	}
	b := diffBuilder{diffReader: r}
	file := unique.Make(block.File())
	shared := map[diffSharedKey]unique.Handle[string]{}
	records := make([]*diffRecord, len(messages))
	for i, row := range block.Rows() {
		m := &messages[i]
		key := diffSharedKey{row.Traits, m.MSMQ, m.JMS}
		if _, known := shared[key]; !known {
			if shared[key], err = b.sharedFields(key); err != nil {
				return nil, fmt.Errorf("%s, message %d: %w", block.File(), block.First()+int64(row.Index)+1, err)
			}
		}
		records[i] = &diffRecord{id: strings.Clone(m.ID), file: file, number: block.First() + int64(row.Index) + 1, shared: shared[key]}
		b.fill(records[i], m, row.Traits)
	}
	return records, nil
}

func (b *diffBuilder) add(list *diffList, name, value string) {
	if !b.ignored[name] {
		list.add(name, value)
	}
}

func (b *diffBuilder) fill(r *diffRecord, m *dump.Message, t *dump.Traits) {
	if m.JMS == nil {
		r.id = strings.ToLower(r.id) // a GUID
	}
	// The content comes first in the list, so that a digest can cover it alone.
	b.own = b.own[:0]
	b.add(&b.own, "label", m.Label)
	b.add(&b.own, "correlation_id", m.CorrelationID)
	b.add(&b.own, "app_specific", diffNumber(m.AppSpecific))
	named := len(b.own)
	r.body = b.addBytes(&b.own, "body", m.Body)
	b.addBytes(&b.own, "extension", m.Extension)
	r.content = diffDigestOf(b.own)

	b.list = append(b.list[:0], b.own[:named]...)
	body, extension := b.blank(m, t)
	b.addBytes(&b.list, "body", body)
	b.addBytes(&b.list, "extension", extension)
	r.blanked = diffDigestOf(b.list)

	b.add(&b.own, "sent", diffTime(m.Sent))
	b.add(&b.own, "expires", diffTime(m.Expires))
	b.add(&b.own, "body_type", diffNumber(m.BodyType))
	if len(m.Unknown) > 0 && !b.ignored["unknown"] {
		for _, key := range slices.Sorted(maps.Keys(m.Unknown)) {
			b.addJSON(&b.own, "unknown."+key, m.Unknown[key], 0)
		}
	}
	r.own = string(b.own)
	b.scratch = append(append(b.scratch[:0], b.own...), r.shared.Value()...)
	r.fields = diffDigestOf(b.scratch)
}

func (b *diffBuilder) addBytes(list *diffList, name string, data []byte) diffDigest {
	if len(data) == 0 || b.ignored[name] {
		return diffDigest{}
	}
	digest := diffDigestOf(data)
	list.add(name, describeDiffBytes(len(data), digest))
	return digest
}

// blank returns the body and extension with one and the same address in every place, where that can be done.
func (b *diffBuilder) blank(m *dump.Message, t *dump.Traits) (body, extension []byte) {
	body, extension = m.Body, m.Extension
	if t.WCF {
		blanked, _ := b.wcf.Splice(body, func(field string, _ []byte) []byte { return []byte("net.msmq://-/" + field) })
		if blanked != nil {
			body = blanked
		}
		body = withoutStringTables(body)
	}
	if !slices.ContainsFunc(t.Addresses, func(a dump.Address) bool { return a.Field == busheader.Field }) {
		return body, extension
	}
	newBody, newExtension, _ := b.bus.Splice(body, extension, func(_ string, old []byte) []byte {
		if strings.Contains(string(old), "://") {
			return []byte("msmq://-/-")
		}
		return []byte("-@-")
	})
	if newBody != nil {
		body = newBody
	}
	if newExtension != nil {
		extension = newExtension
	}
	return body, extension
}

// withoutStringTables decodes a sessiongram, whose tables can keep an address that is no longer used.
func withoutStringTables(body []byte) []byte {
	const sessiongram = "\x00\x01\x00\x01\x03" // MC-NMF 2.2.3: version 1.0, simplex mode
	if !bytes.HasPrefix(body, []byte(sessiongram)) {
		return body
	}
	decoded, err := wcf.Render(body)
	if err != nil || decoded.Attachments > 0 {
		return body
	}
	return fmt.Append(nil, decoded)
}

func (b *diffBuilder) sharedFields(key diffSharedKey) (unique.Handle[string], error) {
	t := key.traits
	b.list = b.list[:0]
	for _, a := range t.Addresses {
		if a.Field == "response" || a.Field == "admin" {
			a.Field += "_queue"
		}
		b.add(&b.list, a.Field, a.Value)
	}
	b.add(&b.list, "action", t.Action)
	b.add(&b.list, "priority", strconv.Itoa(int(t.Priority)))
	b.add(&b.list, "recoverable", strconv.FormatBool(t.Recoverable))
	b.add(&b.list, "transactional", strconv.FormatBool(t.Transactional))
	b.add(&b.list, "class", diffNumber(uint32(t.Class)))
	b.add(&b.list, "state", t.State)
	if key.msmq != nil {
		text, err := json.Marshal(key.msmq)
		if err != nil {
			return unique.Handle[string]{}, err
		}
		b.addJSON(&b.list, "msmq", text, 2)
	}
	if key.jms != nil && !b.ignored["jms"] {
		if err := b.addJMS(*key.jms); err != nil {
			return unique.Handle[string]{}, err
		}
	}
	return unique.Make(string(b.list)), nil
}

// addJMS lists the properties by name, since their order means nothing.
func (b *diffBuilder) addJMS(j dump.JMS) error {
	if !b.ignored["jms.properties"] {
		byName := func(x, y dump.JMSValue) int { return strings.Compare(x.Name, y.Name) }
		for _, p := range slices.SortedStableFunc(slices.Values(j.Properties), byName) {
			value := "null"
			if p.Type != "" {
				value = p.Value + " (" + p.Type + ")"
			}
			b.add(&b.list, "jms.properties."+p.Name, value)
		}
	}
	j.Properties = nil
	text, err := json.Marshal(j)
	b.addJSON(&b.list, "jms", text, 1)
	return err
}

// addJSON lists the members of objects as fields of their own, down to a depth.
func (b *diffBuilder) addJSON(list *diffList, name string, text json.RawMessage, depth int) {
	var members map[string]json.RawMessage
	var value string
	switch {
	case b.ignored[name]:
	case depth > 0 && json.Unmarshal(text, &members) == nil:
		for _, key := range slices.Sorted(maps.Keys(members)) {
			b.addJSON(list, name+"."+key, members[key], depth-1)
		}
	case strings.HasPrefix(name, "unknown."):
		// An archive stores these without the spaces that JSON Lines may have.
		if compact, err := json.Marshal(text); err == nil {
			text = compact
		}
		list.add(name, string(text))
	case json.Unmarshal(text, &value) == nil:
		list.add(name, value)
	default:
		list.add(name, string(text))
	}
}

func describeDiffBytes(size int, digest diffDigest) string {
	return strconv.Itoa(size) + " bytes, SHA-256 " + hex.EncodeToString(digest[:])
}

func diffNumber(n uint32) string {
	if n == 0 {
		return ""
	}
	return strconv.FormatUint(uint64(n), 10)
}

func diffTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339Nano)
}
