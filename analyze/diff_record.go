package analyze

import (
	"cmp"
	"crypto/sha256"
	"slices"
	"strings"
	"unique"
)

// diffDigest is the start of a SHA-256. The zero value means none.
type diffDigest [16]byte

func diffDigestOf(data []byte) diffDigest {
	sum := sha256.Sum256(data)
	return diffDigest(sum[:])
}

// diffRecord is what Diff keeps of a message.
type diffRecord struct {
	id     string
	file   unique.Handle[string]
	number int64
	// own and shared list the fields, as diffList writes them. Most messages share the second with many others.
	own    string
	shared unique.Handle[string]

	// fields covers all that is compared but the id. content covers what
	// the sender's application wrote, and blanked the same without addresses.
	fields, content, blanked diffDigest
	body                     diffDigest

	paired  bool
	partner *diffRecord // in B, if it differs
	next    *diffRecord // in a diffIndex
}

// diffList is names and values, each ended by a NUL.
type diffList []byte

// add leaves out an empty value. A value that is long or holds a NUL is kept as a digest.
func (l *diffList) add(name, value string) {
	const longest = 2048
	if value == "" {
		return
	}
	if len(value) > longest || strings.Contains(value, "\x00") {
		value = describeDiffBytes(len(value), diffDigestOf([]byte(value)))
	}
	*l = append(append(*l, strings.ReplaceAll(name, "\x00", "\ufffd")...), 0)
	*l = append(append(*l, value...), 0)
}

func eachDiffValue(list string, visit func(name, value string)) {
	for list != "" {
		var name, value string
		name, list, _ = strings.Cut(list, "\x00")
		value, list, _ = strings.Cut(list, "\x00")
		visit(name, value)
	}
}

func (r *diffRecord) value(wanted string) (found string) {
	visit := func(name, value string) {
		if name == wanted {
			found = value
		}
	}
	eachDiffValue(r.own, visit)
	eachDiffValue(r.shared.Value(), visit)
	return found
}

func (r *diffRecord) destination() string { return r.value("destination") }

func (r *diffRecord) message() DiffMessage {
	return DiffMessage{File: r.file.Value(), Number: r.number, ID: r.id, Label: r.value("label"), Destination: r.destination()}
}

// changes returns the fields in which r and its partner b differ.
func (r *diffRecord) changes(b *diffRecord) []DiffField {
	all := append(make([]DiffField, 0, 24), DiffField{"id", r.id, b.id})
	collect := func(listA, listB string) {
		if listA != listB {
			eachDiffValue(listA, func(name, value string) { all = append(all, DiffField{Name: name, A: value}) })
			eachDiffValue(listB, func(name, value string) { all = append(all, DiffField{Name: name, B: value}) })
		}
	}
	collect(r.own, b.own)
	collect(r.shared.Value(), b.shared.Value())
	slices.SortStableFunc(all, func(x, y DiffField) int { return cmp.Compare(x.Name, y.Name) })

	// A name comes more than once on a side when a message has several such addresses.
	merged := all[:0]
	for _, f := range all {
		if last := len(merged) - 1; last >= 0 && merged[last].Name == f.Name {
			merged[last].A, merged[last].B = joinDiffValues(merged[last].A, f.A), joinDiffValues(merged[last].B, f.B)
		} else {
			merged = append(merged, f)
		}
	}
	return slices.DeleteFunc(merged, func(f DiffField) bool { return f.A == f.B })
}

// joinDiffValues stops at a length that people still read. The body or extension that holds the values differs too.
func joinDiffValues(first, second string) string {
	const longest = 8 << 10
	switch {
	case first == "" || second == "":
		return first + second
	case len(first) > longest:
		return first
	}
	return first + ", " + second
}

// outlivesBlanking reports whether f is a difference other than of address, in a pair whose blanked digests are equal.
func outlivesBlanking(f DiffField) bool {
	return !slices.Contains(strings.Fields("id body extension "+diffAddressFields), f.Name)
}
