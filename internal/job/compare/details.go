package compare

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
)

// digest is the start of a SHA-256. The zero value means none.
type digest [16]byte

func digestOf(data []byte) digest {
	sum := sha256.Sum256(data)
	return digest(sum[:])
}

func describeBytes(size int, d digest) string {
	return strconv.Itoa(size) + " bytes, SHA-256 " + hex.EncodeToString(d[:])
}

// list is names and values, each ended by a NUL.
type list []byte

// add leaves out an empty value. A value that is long or holds a NUL is kept as a digest.
func (l *list) add(name, value string) {
	const longest = 2048
	if value == "" {
		return
	}
	if len(value) > longest || strings.Contains(value, "\x00") {
		value = describeBytes(len(value), digestOf([]byte(value)))
	}
	*l = append(append(*l, strings.ReplaceAll(name, "\x00", "\ufffd")...), 0)
	*l = append(append(*l, value...), 0)
}

// details are a message's id and compared fields, as a list.
type details string

// next returns the first field and those after it. The name is empty at the end.
func (d details) next() (name, value string, rest details) {
	name, after, _ := strings.Cut(string(d), "\x00")
	value, after, _ = strings.Cut(after, "\x00")
	return name, value, details(after)
}

// value returns the first value of a field, or "".
func (d details) value(wanted string) string {
	for d != "" {
		var name, value string
		name, value, d = d.next()
		if name == wanted {
			return value
		}
	}
	return ""
}

// Field is a field's value on each side, or "" where it is absent. Bodies
// and other long values are given by their size and the start of their SHA-256.
type Field struct{ Name, A, B string }

// differences returns the fields in which a and b differ, in name order.
func differences(a, b details) []Field {
	// Most fields are equal and in the same place on both sides, and those need no sorting.
	all := make([]Field, 0, 8)
	for a != "" || b != "" {
		var onA, onB Field
		onA.Name, onA.A, a = a.next()
		onB.Name, onB.B, b = b.next()
		switch {
		case onA.Name != onB.Name:
			all = append(all, onA, onB)
		case onA.A != onB.B:
			all = append(all, Field{onA.Name, onA.A, onB.B})
		}
	}
	slices.SortStableFunc(all, func(x, y Field) int { return cmp.Compare(x.Name, y.Name) })

	// A name comes more than once on a side when a message has several such addresses.
	merged := all[:0]
	for _, f := range all {
		if last := len(merged) - 1; last >= 0 && merged[last].Name == f.Name {
			merged[last].A, merged[last].B = joinValues(merged[last].A, f.A), joinValues(merged[last].B, f.B)
		} else {
			merged = append(merged, f)
		}
	}
	return slices.DeleteFunc(merged, func(f Field) bool { return f.A == f.B })
}

// joinValues stops at a length that people still read. The body or extension that holds the values differs too.
func joinValues(first, second string) string {
	const longest = 8 << 10
	switch {
	case first == "" || second == "":
		return first + second
	case len(first) > longest:
		return first
	}
	return first + ", " + second
}

// onlyAddresses reports whether a pair with these changes is equal once its addresses are blanked, ids aside.
func onlyAddresses(a, b *record, changes []Field) bool {
	// The blanked digests cover the label, the body and the extension. The queues under msmq are among the address fields too.
	accounted := append(addressFields(), "id", "label", "body", "extension", "msmq.dead_letter_queue",
		"msmq.multi_queue.destinations", "msmq.multi_queue.admin_queues", "msmq.multi_queue.response_queues")
	if slices.ContainsFunc(changes, func(f Field) bool { return f.Name == "msmq.signature_dropped" }) {
		accounted = append(accounted, strings.Fields(signatureFields)...)
	}
	return a.blanked == b.blanked && !slices.ContainsFunc(changes, func(f Field) bool { return !slices.Contains(accounted, f.Name) })
}
