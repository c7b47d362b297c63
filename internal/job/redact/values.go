package redact

import (
	"bytes"
	"slices"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/body/bodypath"
	"github.com/mqrescue/mqrescue/internal/body/readable"
	"github.com/mqrescue/mqrescue/internal/text/jsonscan"
)

// maxKeptSize stops a body whose long paths would multiply its size.
const maxKeptSize = dump.MaxMessageSize / 2

// keptValues returns the kept values of a body as a JSON array, each inside objects
// that spell its path, so that the same paths find them again. whole is false if some may be missing.
func (w *worker) keptValues(c readable.Content) (out []byte, whole bool) {
	if !slices.ContainsFunc(w.keep, isInBody) || c.Kind == readable.Empty {
		return nil, true
	}
	// document is the path of a kept string that is itself XML or JSON, whose values the walk then visits too.
	var document []byte
	err := w.decoder.WalkFor(w.focus, c, func(v bodypath.Value) bool {
		start, kept := w.firstNamedStep(v.Path)
		switch {
		case !kept:
		case len(v.Path) == 0:
			out = slices.Clone(v.Text)
			return false
		case document == nil || !bytes.HasPrefix(v.Path.Append(nil), document):
			out, document = appendValue(out, v.Path[start:], v.Text), nil
			if text := bytes.TrimSpace(v.Text); len(text) > 0 && bytes.IndexByte([]byte("<{["), text[0]) >= 0 {
				document = append(v.Path.Append(nil), '/')
			}
		}
		return len(out) <= maxKeptSize
	})
	return out, err == nil && len(out) <= maxKeptSize
}

func isInBody(p bodypath.Pattern) bool {
	_, isHeader := p.Header()
	return !isHeader
}

// firstNamedStep returns where in path the kept patterns begin. The steps before
// that were not asked for, and a JSON key can be data.
func (w *worker) firstNamedStep(path bodypath.Path) (first int, kept bool) {
	first = len(path)
	for i, pattern := range w.keep {
		if !pattern.Covers(path) {
			continue
		}
		w.held[i], kept = true, true
		start := max(len(path)-1, 0)
		for start > 0 && !pattern.Covers(path[start:]) {
			start--
		}
		first = min(first, start)
	}
	return first, kept
}

// appendValue adds an item to the array in out.
func appendValue(out []byte, path bodypath.Path, text []byte) []byte {
	if len(out) == 0 {
		out = append(out, '[')
	} else {
		out[len(out)-1] = ','
	}
	for _, step := range path {
		out = append(jsonscan.AppendEscaped(append(out, `{"`...), step), `":`...)
	}
	out = append(jsonscan.AppendEscaped(append(out, '"'), text), '"')
	return append(append(out, bytes.Repeat([]byte("}"), len(path))...), ']')
}
