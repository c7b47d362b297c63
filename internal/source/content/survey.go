package content

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/body/bodypath"
	"github.com/mqrescue/mqrescue/internal/text/phrase"
)

// Bounds on a survey. JSON that uses ids as keys has no end of paths.
const (
	MaxPaths      = 50_000
	maxCounters   = 8 * MaxPaths
	maxPathLength = 1 << 10
	maxExample    = 80 // characters
)

// SeenPath is a path that messages hold.
type SeenPath struct {
	Path string
	// Example is the start of the first value that is not empty.
	Example string

	// ends count the path and each shorter one that it ends with.
	ends []*counter
	last int64 // the latest message that had it
}

// Messages returns the number of messages in which the path finds a value, at any depth.
func (h *SeenPath) Messages() int64 { return h.ends[0].messages }

type counter struct{ messages, last int64 }

// Survey lists the paths of the messages that it is given. The zero value is ready.
type Survey struct {
	Messages int64
	Unread   Unread
	// Incomplete is set if a path was left out for being too long or one too many.
	Incomplete bool

	byPath  map[string]*SeenPath
	inOrder []*SeenPath
	// counters is keyed by paths in lower case.
	counters map[string]*counter
}

// Survey adds the paths of m's headers and body to s.
func (r *Reader) Survey(s *Survey, m *dump.Message, t *dump.Traits) {
	s.Messages++
	headers, headersErr := r.Headers(m)
	var nestedErr error
	err := r.walk(m, t, nil, func(v bodypath.Value) bool {
		nestedErr = cmp.Or(nestedErr, v.Fault)
		length := 0
		for _, name := range v.Path {
			length += len(name) + 1
			if length > maxPathLength {
				s.Incomplete = true
				return true
			}
		}
		r.scratch = v.Path.Append(r.scratch[:0])
		s.add(r.scratch, v.Text)
		return true
	})
	for _, h := range headers.All {
		s.add([]byte(bodypath.HeaderPath(h.Name[:min(len(h.Name), maxPathLength)])), []byte(h.Value))
	}
	s.Unread.Add(cmp.Or(err, nestedErr, headersErr))
}

func (s *Survey) add(path, value []byte) {
	held := s.byPath[string(path)]
	if held == nil {
		if held = s.insert(string(path)); held == nil {
			return
		}
	}
	if held.last != s.Messages {
		held.last = s.Messages
		for _, end := range held.ends {
			if end.last != s.Messages {
				end.messages, end.last = end.messages+1, s.Messages
			}
		}
	}
	if held.Example == "" && len(value) > 0 {
		if held.Example = fmt.Sprintf("%.*s", maxExample, value); len(held.Example) < len(value) {
			held.Example += "..."
		}
	}
}

func (s *Survey) insert(path string) *SeenPath {
	if len(s.inOrder) == MaxPaths || len(s.counters) > maxCounters {
		s.Incomplete = true
		return nil
	}
	if s.byPath == nil {
		s.byPath, s.counters = map[string]*SeenPath{}, map[string]*counter{}
	}
	held, lower := &SeenPath{Path: path}, strings.ToLower(path)
	for _, end := range bodypath.Ends(lower) {
		if s.counters[end] == nil {
			s.counters[end] = new(counter)
		}
		held.ends = append(held.ends, s.counters[end])
	}
	s.byPath[path], s.inOrder = held, append(s.inOrder, held)
	return held
}

// Merge adds a survey of later messages.
func (s *Survey) Merge(later *Survey) {
	s.Messages, s.Incomplete = s.Messages+later.Messages, s.Incomplete || later.Incomplete
	s.Unread.Merge(later.Unread)
	for _, other := range later.inOrder {
		held := s.byPath[other.Path]
		if held == nil {
			if held = s.insert(other.Path); held == nil {
				continue
			}
		}
		held.Example = cmp.Or(held.Example, other.Example)
	}
	for end, other := range later.counters {
		if s.counters[end] == nil && len(s.counters) <= maxCounters {
			s.counters[end] = new(counter)
		}
		if sum := s.counters[end]; sum != nil {
			sum.messages += other.messages
		}
	}
}

// Paths returns those that most messages hold first, and otherwise in the order in which they were met.
func (s *Survey) Paths() []*SeenPath {
	// Paths that differ only in case find the same values, and share a counter.
	listed := map[*counter]bool{}
	paths := slices.DeleteFunc(slices.Clone(s.inOrder), func(held *SeenPath) bool {
		again := listed[held.ends[0]]
		listed[held.ends[0]] = true
		return again
	})
	slices.SortStableFunc(paths, func(a, b *SeenPath) int { return cmp.Compare(b.Messages(), a.Messages()) })
	return paths
}

// Nearest returns up to three paths that are most like one that nothing holds.
func (s *Survey) Nearest(typed string) []string {
	const most, tooFar = 3, 0.5
	distances := map[string]float64{}
	var near []string
	for _, held := range s.Paths() {
		if d := pathDistance(typed, held.Path); d <= tooFar {
			distances[held.Path], near = d, append(near, held.Path)
		}
	}
	slices.SortStableFunc(near, func(a, b string) int { return cmp.Compare(distances[a], distances[b]) })
	return near[:min(len(near), most)]
}

// pathDistance goes by the last typed name, which may also be that of a container.
func pathDistance(typed, held string) float64 {
	names := func(path string) []string {
		return strings.FieldsFunc(strings.ToLower(strings.TrimPrefix(path, bodypath.HeaderPath(""))), func(r rune) bool { return r == '/' })
	}
	want, have, best := names(typed), names(held), 1.0
	if len(want) == 0 {
		return best
	}
	for i, name := range have {
		d := nameDistance(want[len(want)-1], name) + 0.15*float64(len(have)-1-i)
		if len(want) > 1 && i > 0 {
			d += 0.1 * nameDistance(want[len(want)-2], have[i-1])
		}
		best = min(best, d)
	}
	return best
}

// nameDistance is the share of the letters that differ, and less for a name that is part of the other.
func nameDistance(a, b string) float64 {
	if len(a) > len(b) {
		a, b = b, a
	}
	share := float64(phrase.Distance(a, b)) / float64(len(b))
	if len(a) > 1 && (strings.HasSuffix(b, a) || len(a) > 2 && strings.Contains(b, a)) {
		return share / 2
	}
	return share
}

// Unread counts, by reason, the messages that could not be looked into. The zero value is ready.
type Unread map[string]int64

// Add counts a message, unless reason is nil.
func (u *Unread) Add(reason error) {
	if reason != nil {
		u.Merge(Unread{reason.Error(): 1})
	}
}

// Merge adds other counts.
func (u *Unread) Merge(other Unread) {
	for reason, count := range other {
		if *u == nil {
			*u = Unread{}
		}
		(*u)[reason] += count
	}
}

// Total returns the number of messages.
func (u Unread) Total() (total int64) {
	for _, count := range u {
		total += count
	}
	return total
}

// String lists the reasons with their counts.
func (u Unread) String() string {
	var reasons []string
	for _, reason := range slices.Sorted(maps.Keys(u)) {
		reasons = append(reasons, fmt.Sprintf("%s (%s)", reason, phrase.Number(u[reason])))
	}
	return strings.Join(reasons, "; ")
}
