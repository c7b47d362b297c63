package search

import (
	"cmp"
	"slices"
	"unicode/utf8"
)

// caseBit is the bit in which the cases of an ASCII letter differ. When case is
// ignored, filters and trees set it in every byte of needles and text alike.
// That confuses some other bytes too, which verification tells apart.
const caseBit = 0x20

// needle is one way of writing a pattern.
type needle struct {
	// key is the whole pattern. When case is ignored it may be only its start,
	// and has caseBit set throughout.
	key      string
	pattern  int32
	encoding Encoding
}

func newNeedles(patterns []string, ignoreCase bool) []needle {
	// Each letter outside ASCII at least doubles the spellings, so only those
	// of a pattern's start are listed. One letter has at most four.
	maxSpellings := min(max(MaxPatterns/4/len(patterns), 4), 32)
	needles := make([]needle, 0, 3*len(patterns))
	var key []byte
	seen := make(map[string]bool, len(patterns))
	for i, pattern := range patterns {
		// Lists cut from logs repeat themselves, and each copy would be verified.
		if seen[pattern] {
			continue
		}
		seen[pattern] = true
		spellings := []string{pattern}
		if ignoreCase {
			spellings = spell(pattern, maxSpellings)
		}
		first := len(needles)
		for _, spelling := range spellings {
			for encoding := range UTF16BE + 1 {
				key = encodeKey(key[:0], spelling, encoding, ignoreCase)
				if n := (needle{string(key), int32(i), encoding}); !slices.Contains(needles[first:], n) {
					needles = append(needles, n)
				}
			}
		}
	}
	return needles
}

func encodeKey(key []byte, spelling string, encoding Encoding, ignoreCase bool) []byte {
	for _, r := range spelling {
		key = encoding.AppendEncoded(key, []byte(string(r)))
	}
	if ignoreCase {
		for i := range key {
			key[i] |= caseBit
		}
	}
	return key
}

// maxSpelledBytes bounds the part of a pattern that is kept in several spellings.
const maxSpelledBytes = 32

// spell lists the ways to write the start of pattern, ASCII case aside. It
// covers as much of the pattern as limit spellings allow.
func spell(pattern string, limit int) []string {
	spellings := []string{""}
	for at, r := range pattern {
		forms := cases(r, r >= utf8.RuneSelf)
		count := len(spellings) * len(forms)
		if count > limit || count > 1 && at >= maxSpelledBytes {
			pattern = pattern[:at]
			break
		}
		if count == 1 {
			continue
		}
		if len(spellings) == 1 {
			spellings[0] = pattern[:at]
		}
		longer := make([]string, 0, count)
		for _, spelling := range spellings {
			for _, form := range forms {
				longer = append(longer, spelling+string(form))
			}
		}
		spellings = longer
	}
	if len(spellings) == 1 {
		spellings[0] = pattern
	}
	return spellings
}

// group is a set of needles that one pass over the text looks for.
type group struct {
	shortest int
	tree     tree
	// One of the two filters is set.
	probes  *probeFilter
	samples *sampleFilter
}

const (
	// longNeedle is enough bytes to filter well. Needles this long share one pass.
	longNeedle = 8
	// maxProbed is where the kernel's buckets begin to accept too much.
	maxProbed = 3 * buckets
	maxAnchor = 48
)

// newGroups keeps very short needles apart, because a filter can look no
// further than its shortest needle. A single pattern stays in one group.
func newGroups(needles []needle, ignoreCase bool) []*group {
	var fold byte
	if ignoreCase {
		fold = caseBit
	}
	slices.SortFunc(needles, func(a, b needle) int { return cmp.Compare(len(a.key), len(b.key)) })
	var groups []*group
	for len(needles) > 0 {
		g := &group{shortest: len(needles[0].key)}
		n := slices.IndexFunc(needles, func(n needle) bool { return len(n.key) > 2*g.shortest })
		if n < 0 || g.shortest >= longNeedle {
			n = len(needles)
		}
		members := needles[:n]
		slices.SortFunc(members, func(a, b needle) int { return cmp.Compare(a.key, b.key) })
		g.tree = newTree(members, fold)
		if n <= maxProbed || g.shortest < minGram {
			g.probes = newProbeFilter(prefixes(members, g.shortest), fold)
		} else if anchors := fewPrefixes(members, g.shortest); anchors != nil {
			g.probes = newProbeFilter(anchors, fold)
		} else {
			g.samples = newSampleFilter(members, g.shortest, fold)
		}
		groups, needles = append(groups, g), needles[n:]
	}
	return groups
}

// prefixes returns the distinct starts of sorted needles.
func prefixes(needles []needle, length int) []string {
	var list []string
	for _, n := range needles {
		if prefix := n.key[:length]; len(list) == 0 || prefix != list[len(list)-1] {
			list = append(list, prefix)
		}
	}
	return list
}

// fewPrefixes returns long starts that sorted needles share, one to a bucket, if
// there are such. A list of addresses has its schemes.
func fewPrefixes(needles []needle, shortest int) (anchors []string) {
	for length := longNeedle; length <= min(shortest, maxAnchor); length++ {
		longer := prefixes(needles, length)
		if len(longer) > buckets {
			break
		}
		anchors = longer
	}
	return anchors
}

// search improves s.best, or gives up with s.budget below zero.
func (g *group) search(s *scan) {
	starts := len(s.text) - g.shortest + 1
	if s.found {
		starts = min(starts, s.best.Start+1)
	}
	switch {
	case starts <= 0:
	case g.probes != nil:
		g.probes.search(s, &g.tree, starts)
	default:
		g.samples.search(s, &g.tree, starts)
	}
}
