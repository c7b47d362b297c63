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

// Details are a message's id and compared fields, as a list.
type Details string

func (d Details) all(yield func(name, value string) bool) {
	for rest := string(d); rest != ""; {
		var name, value string
		name, rest, _ = strings.Cut(rest, "\x00")
		value, rest, _ = strings.Cut(rest, "\x00")
		if !yield(name, value) {
			return
		}
	}
}

// Value returns the first value of a field, or "".
func (d Details) Value(wanted string) string {
	for name, value := range d.all {
		if name == wanted {
			return value
		}
	}
	return ""
}

// Field is a field's value on each side.
type Field struct{ Name, A, B string }

// Changes returns the fields in which a and b differ, in name order.
func Changes(a, b Details) []Field {
	all := make([]Field, 0, 32)
	for name, value := range a.all {
		all = append(all, Field{Name: name, A: value})
	}
	for name, value := range b.all {
		all = append(all, Field{Name: name, B: value})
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

// OnlyAddresses reports whether a pair with these changes is equal once its addresses are blanked, ids aside.
func OnlyAddresses(a, b *Record, changes []Field) bool {
	accounted := strings.Fields("id body extension " + addressFields)
	return a.blanked == b.blanked && !slices.ContainsFunc(changes, func(f Field) bool { return !slices.Contains(accounted, f.Name) })
}
