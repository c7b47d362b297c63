package ticket

import (
	"cmp"
	"slices"

	"github.com/mqrescue/mqrescue/internal/change"
)

const (
	// Beyond these limits a table counts further addresses as "other".
	maxRows, maxTableBytes = 50_000, 4 << 20
	otherName              = "other"
)

// key names a row of any of the ticket's tables.
type key struct {
	Source string `json:"source,omitempty"`
	Wave   string `json:"wave,omitempty"`
	Field  string `json:"field,omitempty"`
	Old    string `json:"old,omitempty"`
	New    string `json:"new,omitempty"`
}

type entry struct {
	key
	change.Figures
}

// tally adds figures up in bounded memory.
type tally struct {
	rows  map[key]*change.Figures
	bytes int
	// cut is set once a row has been counted as "other".
	cut bool
}

func (t *tally) add(k key, f change.Figures) {
	if t.rows == nil {
		t.rows = map[key]*change.Figures{}
	}
	if t.rows[k] == nil && (len(t.rows) >= maxRows || t.bytes >= maxTableBytes) {
		t.cut, k = true, key{Source: otherName, Wave: k.Wave, Field: k.Field, Old: otherName}
	}
	if t.rows[k] == nil {
		t.rows[k] = &change.Figures{}
		t.bytes += len(k.Old) + len(k.New)
	}
	t.rows[k].Add(f)
}

// entries returns the rows with the most messages first.
func (t *tally) entries() []entry {
	entries := make([]entry, 0, len(t.rows))
	for k, f := range t.rows {
		entries = append(entries, entry{k, *f})
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(cmp.Compare(b.Messages, a.Messages), a.compare(b.key)) })
	return entries
}

// regroup adds entries up under a coarser key.
func regroup(entries []entry, by func(key) key) []entry {
	var t tally
	for _, e := range entries {
		t.add(by(e.key), e.Figures)
	}
	return t.entries()
}

func acrossWaves(k key) key   { return key{Source: k.Source, Field: k.Field, Old: k.Old, New: k.New} }
func acrossSources(k key) key { return key{Field: k.Field, Old: k.Old, New: k.New} }

func (k key) compare(other key) int {
	return cmp.Or(cmp.Compare(k.Source, other.Source), cmp.Compare(fieldRank(k.Field), fieldRank(other.Field)),
		cmp.Compare(k.Field, other.Field), cmp.Compare(k.Old, other.Old), cmp.Compare(k.New, other.New), cmp.Compare(k.Wave, other.Wave))
}

// fieldRank puts the three main fields first, in the order that a message passes them.
func fieldRank(field string) int { return -slices.Index([]string{"to", "via", "destination"}, field) }

// groups numbers the courses that messages take.
type groups struct {
	list    []change.Group
	numbers map[groupKey]uint32
	cut     bool
}

// groupKey can keep apart the messages of a course that expire at different times.
type groupKey struct {
	change.Course
	expired, expiring bool
}

func (g *groups) add(k groupKey, f change.Figures) uint32 {
	number, seen := g.numbers[k]
	if !seen && len(g.list) >= maxRows {
		g.cut, k.Source, k.Sender, k.Queue = true, otherName, "", otherName
		number, seen = g.numbers[k]
	}
	if !seen {
		if g.numbers == nil {
			g.numbers = map[groupKey]uint32{}
		}
		number = uint32(len(g.list))
		g.numbers[k], g.list = number, append(g.list, change.Group{Course: k.Course})
	}
	g.list[number].Add(f)
	return number
}
