package filter

import "testing"

func FuzzExtractions(f *testing.F) {
	f.Add("n=Order/@Id")
	f.Fuzz(func(_ *testing.T, text string) {
		if e, err := NewScope([]string{text}, testNow()); err == nil {
			NewColumns(e.Names(), nil, e)
		}
	})
}
