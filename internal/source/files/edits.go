package files

import (
	"errors"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/archive/seen"
)

// This file looks after exported records that someone has edited or copied.

// derivedKeys repeat what the body says, for people and for jq.
var derivedKeys = [...]string{"via", "to", "action"}

// derived holds a record's value for each of derivedKeys, or nil.
type derived [len(derivedKeys)]*string

// check returns an error if the record says something else than its body does.
func (d *derived) check(t *dump.Traits) error {
	for i, held := range [...]string{t.Via, t.To, t.Action} {
		// JSON has U+FFFD for each byte that is not UTF-8.
		if d[i] == nil || *d[i] == held || *d[i] == string([]rune(held)) {
			continue
		}
		return fmt.Errorf("%q is %.200q, but the body holds %.200q. The message is kept with its body as it is, since this key only repeats the body. "+
			"Change the body with 'mqrescue rewrite', or remove the key", derivedKeys[i], *d[i], held)
	}
	return nil
}

// checkDerived notes the records whose derived keys have been edited.
func checkDerived(records []parsedRecord) {
	var stating []*parsedRecord
	messages := make([]dump.Message, 0, len(records))
	for i := range records {
		if r := &records[i]; r.whole && r.fault == nil && r.derived != (derived{}) {
			stating, messages = append(stating, r), append(messages, r.message)
		}
	}
	b := dump.NewBlock("", 0, messages)
	defer b.Release()
	for i, row := range b.Rows() {
		stating[i].fault = stating[i].derived.check(row.Traits)
	}
}

// claim is what a record with a fingerprint says of itself. It is zero for any other.
type claim struct {
	// key stands for its identity at its destination. A rewritten message has another than its original.
	key seen.Key
	// content tells records with one key apart, and is never 0.
	content uint32
	// unchanged is set if the content is the one that the fingerprint was made from.
	unchanged bool
}

// takeClaim also drops a fingerprint that can be computed again, since it would take room in an archive.
func takeClaim(m *dump.Message) claim {
	stated := m.Origin.Fingerprint
	if stated.IsZero() {
		return claim{}
	}
	identity := m.Identity()
	m.Origin.Fingerprint = dump.Fingerprint{}
	current := m.Identity()
	if current != identity || isNoID(m.ID) {
		m.Origin.Fingerprint = stated
	}
	return claim{
		key:     xxh3.Hash128Seed(identity[:], xxh3.HashString(m.Destination)).Bytes(),
		content: uint32(xxh3.Hash(current[:])) | 1, unchanged: current == identity,
	}
}

var errCopyAbove = errors.New(`an earlier record is an edited copy of this one, so both count as one message, of which only one is sent; ` +
	`if the copy is a new message, remove its "origin"`)

// copies finds the records that were made by copying another and editing it.
type copies struct {
	claims seen.Table
	count  int
}

// separate makes r a message of its own if an earlier record with other content has its identity.
func (c *copies) separate(r *parsedRecord) error {
	if r.claim.content == 0 {
		return nil
	}
	first, err := c.claims.Update(r.claim.key, func(first uint32) uint32 {
		if first == 0 {
			return r.claim.content
		}
		return first
	})
	switch {
	case err != nil || first == 0 || first == r.claim.content:
	case r.claim.unchanged:
		r.fault = errCopyAbove
	default:
		// Nor may its delivery let anyone remove the original from its queue.
		r.message.Origin.Fingerprint, r.message.Origin.LookupID = dump.Fingerprint{}, 0
		c.count++
	}
	return err
}

func (c *copies) findings(file string) []dump.Finding {
	if c.count == 0 {
		return nil
	}
	return []dump.Finding{{Code: "copied-record", Messages: c.count, Text: fmt.Sprintf(
		"In %s, some records have the id and origin of an earlier one, but other content. Each counts as a new message. "+
			"If one was meant to replace the earlier record, delete that.", file)}}
}
