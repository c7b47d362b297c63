package splice

// Divide shares the edits of a value among the pieces that spell it.
//
// Piece i ends at ends[i], and there is at least one. Divide calls use, in order, for each
// piece that changes, with edits that count from its start and are valid during the call.
func Divide(edits []Edit, ends []int, use func(piece int, edits []Edit)) {
	var own []Edit
	start, begun := 0, false // begun says that an earlier piece took the text of edits[0]
	for piece, end := range ends {
		own = own[:0]
		for len(edits) > 0 && (edits[0].Start < end || edits[0].End == end) {
			part := Edit{max(edits[0].Start, start) - start, min(edits[0].End, end) - start, edits[0].With}
			if begun {
				part.With = nil
			}
			own, begun = append(own, part), edits[0].End > end
			if begun {
				break
			}
			edits = edits[1:]
		}
		if len(own) > 0 {
			use(piece, own)
		}
		start = end
	}
}

// Piece returns one of the pieces of a value.
func Piece(value []byte, ends []int, i int) []byte {
	if i == 0 {
		return value[:ends[0]]
	}
	return value[ends[i-1]:ends[i]]
}

// ThroughEscapes turns edits of what a text stands for into edits of the text as it is spelled.
// An escape begins with mark, and unescape gives its size in both. The new text is left as it is.
func ThroughEscapes(spelled []byte, edits []Edit, mark byte, unescape func([]byte) (plainSize, size int)) {
	plain, at := 0, 0
	advance := func(to int) int {
		for plain < to {
			plainSize, size := 1, 1
			if spelled[at] == mark {
				plainSize, size = unescape(spelled[at:])
			}
			plain, at = plain+plainSize, at+size
		}
		return at
	}
	for i, e := range edits {
		edits[i].Start, edits[i].End = advance(e.Start), advance(e.End)
	}
}
