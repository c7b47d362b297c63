package analyze

import (
	"unicode"
	"unicode/utf8"

	"github.com/mqrescue/mqrescue/internal/search"
	"github.com/mqrescue/mqrescue/internal/text/charset"
)

const (
	contextMargin   = 24  // code units on each side
	maxContextBytes = 512 // of the text, for a very long pattern
)

// hitContext decodes the unbroken run of text around a hit, in the hit's encoding.
func hitContext(value []byte, hit search.Hit) string {
	unit := 1
	if hit.Encoding != charset.UTF8 {
		unit = 2
	}
	at := max(hit.Start-contextMargin*unit, hit.Start%unit)
	end := min(hit.End+contextMargin*unit, len(value), at+maxContextBytes)
	context := make([]byte, 0, 256)
	for at < end {
		r, size := rune(value[at]), 1
		if unit == 2 || r >= utf8.RuneSelf {
			r, size = hit.Encoding.Decode(value[at:])
		}
		switch {
		case hit.Start <= at && at < hit.End, r != charset.NotCharacter && unicode.IsGraphic(r):
			context = utf8.AppendRune(context, r)
		case at < hit.Start:
			context = context[:0]
		default:
			return string(context)
		}
		at += size
	}
	return string(context)
}
