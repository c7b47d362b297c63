// Package splice replaces ranges of bytes and leaves every other byte alone.
package splice

import "unicode/utf8"

// Edit replaces the bytes from Start up to End.
type Edit struct {
	Start, End int
	With       []byte
}

// Growth returns how many bytes the edits add. It is negative if they remove some.
func Growth(edits []Edit) int {
	growth := 0
	for _, e := range edits {
		growth += len(e.With) - (e.End - e.Start)
	}
	return growth
}

// Apply returns an edited copy of data. The edits are in order and do not overlap.
func Apply(data []byte, edits []Edit) []byte {
	out := make([]byte, 0, len(data)+Growth(edits))
	copied := 0
	for _, e := range edits {
		out = append(append(out, data[copied:e.Start]...), e.With...)
		copied = e.End
	}
	return append(out, data[copied:]...)
}

// Spread changes a value that is stored in pieces, touching as few as it can.
//
// Piece i is before[ends[i-1]:ends[i]], and there is at least one. Spread calls
// replace, in order, with the new text of each piece that must change for the
// pieces to spell after. It never divides a UTF-8 character.
func Spread(before, after []byte, ends []int, replace func(piece int, text []byte)) {
	if len(ends) == 1 {
		replace(0, after)
		return
	}
	from, to := changedRange(before, after)
	growth := len(after) - len(before)
	piece, start := 0, 0
	// An insertion between two pieces extends the first, so that an escape after it survives.
	for ends[piece] <= from && ends[piece] < to {
		start = ends[piece]
		piece++
	}
	if ends[piece] >= to {
		replace(piece, after[start:ends[piece]+growth])
		return
	}
	replace(piece, after[start:to+growth])
	for piece++; ends[piece] < to; piece++ {
		replace(piece, nil)
	}
	replace(piece, before[to:ends[piece]])
}

// changedRange returns the part of before between the start and the end that it shares with after.
func changedRange(before, after []byte) (from, to int) {
	shorter := min(len(before), len(after))
	for from < shorter && before[from] == after[from] {
		from++
	}
	for from > 0 && from < len(before) && !utf8.RuneStart(before[from]) {
		from--
	}
	shared := 0
	for shared < shorter-from && before[len(before)-1-shared] == after[len(after)-1-shared] {
		shared++
	}
	to = len(before) - shared
	for to < len(before) && !utf8.RuneStart(before[to]) {
		to++
	}
	return from, to
}
