package compare

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/addrmap/addrfield"
	"github.com/mqrescue/mqrescue/internal/body/busheader"
	"github.com/mqrescue/mqrescue/internal/body/wcf"
	"github.com/mqrescue/mqrescue/internal/parallel"
)

// The fields have the names of the JSON Lines record, or else those of [dump.Address].
const (
	// signatureFields go when a rewrite drops MSMQ's signature, as any change of address makes it.
	signatureFields = "msmq.signature_dropped msmq.signature msmq.signature_type msmq.authenticated msmq.hash_algorithm msmq.multi_queue.signature"
	otherFields     = "label sent expires priority recoverable transactional correlation_id app_specific body_type class state " +
		"action body extension msmq jms unknown"
	// transitFields describe the journey or the place of storage, and differ between any two copies of a message.
	transitFields = "msmq.stored msmq.hops msmq.arrived msmq.version msmq.abort_count msmq.move_count msmq.destination_manager " +
		"msmq.time_to_reach_queue msmq.time_to_be_received msmq.transaction.id " +
		"msmq.transaction.sequence_id msmq.transaction.number msmq.transaction.previous " +
		"jms.consumer jms.transaction jms.sequence jms.size"
)

func addressFieldName(field string) string {
	if field == addrfield.Response || field == addrfield.Admin {
		return field + "_queue"
	}
	return field
}

func addressFields() (names []string) {
	for _, field := range addrfield.All() {
		names = append(names, addressFieldName(field))
	}
	return names
}

// reader turns blocks into entries. It is safe for concurrent use.
type reader struct {
	ignored map[string]bool
	// keepsInside has each entry hold what values are read from.
	keepsInside bool
}

// newReader returns a reader that leaves out the named fields, and those that describe the journey.
func newReader(ignore []string, keepsInside bool) (*reader, error) {
	known := append(addressFields(), strings.Fields(otherFields)...)
	r := &reader{ignored: map[string]bool{}, keepsInside: keepsInside}
	for _, name := range slices.Concat(ignore, strings.Fields(transitFields)) {
		name = strings.TrimSpace(name)
		if group, _, _ := strings.Cut(name, "."); !slices.Contains(known, group) {
			return nil, fmt.Errorf("%q is not a field that can be ignored; choose from %s, or a part such as msmq.acknowledge", name, strings.Join(known, ", "))
		}
		r.ignored[name] = true
	}
	return r, nil
}

// builder is the state for one block.
type builder struct {
	*reader
	wcf        wcf.Splicer
	bus        busheader.Splicer
	own, other list
	blankURI   []byte
}

// sharedKey tells the messages of a block whose shared fields are equal.
type sharedKey struct {
	traits *dump.Traits
	msmq   *dump.MSMQ
	jms    *dump.JMS
}

// entry is a record with its details, which a store parts.
type entry struct {
	record
	file, own, shared string
	inside            []byte
}

// each visits the entries of blocks in order. onDamage, unless nil, lets it go on after damage.
func (r *reader) each(blocks iter.Seq2[*dump.Block, error], onDamage func(error), visit func(entry) error) error {
	for entries, err := range parallel.Map(blocks, parallel.Budget, (*dump.Block).Size, r.read) {
		if dump.IsDamage(err) && onDamage != nil {
			onDamage(err)
			continue
		}
		for i := 0; i < len(entries) && err == nil; i++ {
			err = visit(entries[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// read returns an entry for each message of a block. The error may be a [dump.DamageError].
func (r *reader) read(block *dump.Block) ([]entry, error) {
	messages, err := block.Messages()
	if err != nil {
		return nil, err
	}
	b := builder{reader: r, blankURI: []byte("net.msmq://-/-")}
	shared := map[sharedKey]string{}
	entries := make([]entry, len(messages))
	for i, row := range block.Rows() {
		m, e := &messages[i], &entries[i]
		e.file, e.Number, e.partner = block.File(), block.First()+int64(row.Index)+1, unpaired
		key := sharedKey{row.Traits, m.MSMQ, m.JMS}
		if _, known := shared[key]; !known {
			shared[key], err = b.sharedFields(key)
		}
		if err == nil && r.keepsInside {
			e.inside, err = packInside(m)
		}
		if err != nil {
			return nil, fmt.Errorf("%s, message %d: %w", e.file, e.Number, err)
		}
		e.shared = shared[key]
		b.fill(e, m, row.Traits)
	}
	return entries, nil
}

func (b *builder) add(to *list, name, value string) {
	if !b.ignored[name] {
		to.add(name, value)
	}
}

func (b *builder) fill(e *entry, m *dump.Message, t *dump.Traits) {
	// The content comes first in the list, so that a digest can cover it alone.
	b.own = b.own[:0]
	b.add(&b.own, "label", m.Label)
	labelled := len(b.own)
	b.add(&b.own, "correlation_id", m.CorrelationID)
	b.add(&b.own, "app_specific", number(m.AppSpecific))
	named := len(b.own)
	e.body = b.addBytes(&b.own, "body", m.Body).half()
	b.addBytes(&b.own, "extension", m.Extension)
	e.content = digestOf(b.own).half() ^ uint64(crc32.ChecksumIEEE([]byte(m.Destination)))

	b.other = append(b.other[:0], b.own[labelled:named]...)
	b.add(&b.other, "label", blankLabel(m.Label))
	body, extension := b.blank(m, t)
	b.addBytes(&b.other, "body", body)
	b.addBytes(&b.other, "extension", extension)
	e.blanked = digestOf(b.other).half()

	b.add(&b.own, "sent", instant(m.Sent))
	b.add(&b.own, "expires", instant(m.Expires))
	b.add(&b.own, "body_type", number(m.BodyType))
	if len(m.Unknown) > 0 && !b.ignored["unknown"] {
		for _, key := range slices.Sorted(maps.Keys(m.Unknown)) {
			b.addJSON(&b.own, "unknown."+key, m.Unknown[key], 0)
		}
	}
	b.other = append(append(b.other[:0], b.own...), e.shared...)
	e.fields = digestOf(b.other)

	id := m.ID
	if m.JMS == nil {
		id = strings.ToLower(id) // a GUID
	}
	if id != "" {
		e.id = digestOf([]byte(id)).half()
	}
	b.own.add("id", id)
	e.own, e.identity = string(b.own), m.Identity()
	if !b.ignored["sent"] {
		e.sent = uint32(m.Sent.Unix())
	}
}

func (b *builder) addBytes(to *list, name string, data []byte) digest {
	if len(data) == 0 || b.ignored[name] {
		return digest{}
	}
	d := digestOf(data)
	to.add(name, describeBytes(len(data), d))
	return d
}

// blank returns the body and extension with one and the same address in every place, where that can be done.
func (b *builder) blank(m *dump.Message, t *dump.Traits) (body, extension []byte) {
	body, extension = m.Body, m.Extension
	if t.WCF {
		blanked, _ := b.wcf.Splice(body, func(string, []byte) []byte { return b.blankURI })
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

// blankLabel is for NServiceBus 2, which keeps the failed queue there.
func blankLabel(label string) string {
	blanked, err := busheader.SpliceLabel(label, func(string, []byte) []byte { return []byte("-@-") })
	if err != nil {
		return label
	}
	return blanked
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

func (b *builder) sharedFields(key sharedKey) (string, error) {
	t := key.traits
	b.other = b.other[:0]
	for _, a := range t.Addresses {
		b.add(&b.other, addressFieldName(a.Field), a.Value)
	}
	b.add(&b.other, "action", t.Action)
	b.add(&b.other, "priority", strconv.Itoa(int(t.Priority)))
	b.add(&b.other, "recoverable", strconv.FormatBool(t.Recoverable))
	b.add(&b.other, "transactional", strconv.FormatBool(t.Transactional))
	b.add(&b.other, "class", number(uint32(t.Class)))
	b.add(&b.other, "state", t.State)
	if key.msmq != nil {
		text, err := json.Marshal(withoutIdleAlgorithms(*key.msmq))
		if err != nil {
			return "", err
		}
		b.addJSON(&b.other, "msmq", text, 2)
	}
	if key.jms != nil && !b.ignored["jms"] {
		if err := b.addJMS(*key.jms); err != nil {
			return "", err
		}
	}
	return string(b.other), nil
}

// withoutIdleAlgorithms drops the algorithms of a message that is not signed or
// encrypted. Every packet names some, and an export need not.
func withoutIdleAlgorithms(m dump.MSMQ) *dump.MSMQ {
	if len(m.Signature) == 0 {
		m.HashAlgorithm = 0
	}
	if !m.Encrypted {
		m.EncryptionAlgorithm = 0
	}
	return &m
}

// addJMS lists the properties by name, since their order means nothing.
func (b *builder) addJMS(j dump.JMS) error {
	if !b.ignored["jms.properties"] {
		byName := func(x, y dump.JMSValue) int { return strings.Compare(x.Name, y.Name) }
		for _, p := range slices.SortedStableFunc(slices.Values(j.Properties), byName) {
			value := "null"
			if p.Type != "" {
				value = p.Value + " (" + p.Type + ")"
			}
			b.add(&b.other, "jms.properties."+p.Name, value)
		}
	}
	j.Properties = nil
	text, err := json.Marshal(j)
	b.addJSON(&b.other, "jms", text, 1)
	return err
}

// addJSON lists the members of objects as fields of their own, down to a depth.
func (b *builder) addJSON(to *list, name string, text json.RawMessage, depth int) {
	var members map[string]json.RawMessage
	var value string
	switch {
	case b.ignored[name]:
	case depth > 0 && json.Unmarshal(text, &members) == nil:
		for _, key := range slices.Sorted(maps.Keys(members)) {
			b.addJSON(to, name+"."+key, members[key], depth-1)
		}
	case strings.HasPrefix(name, "unknown."):
		// An archive stores these without the spaces that JSON Lines may have.
		if compact, err := json.Marshal(text); err == nil {
			text = compact
		}
		to.add(name, string(text))
	case json.Unmarshal(text, &value) == nil:
		to.add(name, value)
	default:
		to.add(name, string(text))
	}
}

func number(n uint32) string {
	if n == 0 {
		return ""
	}
	return strconv.FormatUint(uint64(n), 10)
}

func instant(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339Nano)
}
