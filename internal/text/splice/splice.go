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

// Between returns the one edit that turns before into after. It leaves out the
// start and the end that they share, and never divides a UTF-8 character.
func Between(before, after []byte) Edit {
	from, to := changedRange(before, after)
	return Edit{from, to, after[from : to+len(after)-len(before)]}
}

// Shift moves edits of a part to the whole, in which the part begins at offset.
func Shift(edits []Edit, offset int) []Edit {
	for i := range edits {
		edits[i].Start += offset
		edits[i].End += offset
	}
	return edits
}
