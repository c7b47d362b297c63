package bodypath

import "bytes"

// GapError is the fault of a document that is all there but malformed, as by a bare ampersand,
// or of a body whose one value is another document in base64.
type GapError struct {
	Err error
	// Unread is the text from the last value that is certain. It is valid as long as the document is.
	Unread []byte
}

func (g *GapError) Error() string { return g.Err.Error() }
func (g *GapError) Unwrap() error { return g.Err }

// MayHold reports whether the unread text can spell the last name of a pattern.
func (g *GapError) MayHold(p Pattern) bool {
	if len(g.Unread) == 0 {
		return false
	}
	if len(p.steps) == 0 || bytes.Contains(g.Unread, []byte(`\u`)) || bytes.Contains(g.Unread, []byte("&#")) {
		return true
	}
	name := p.steps[len(p.steps)-1].local
	return bytes.ContainsAny(name, escaped) || bytes.Contains(bytes.ToLower(g.Unread), bytes.ToLower(name))
}
