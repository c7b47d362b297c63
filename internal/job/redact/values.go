package redact

import (
	"bytes"
	"math"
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
//
// Nothing is kept from a malformed document: after a missing end tag or brace, everything lies beneath the kept name.
func (w *worker) keptValues(c readable.Content) (out []byte, whole bool) {
	if !slices.ContainsFunc(w.keep, isInBody) || c.Kind == readable.Empty {
		return nil, true
	}
	// skipped is the nesting from which values lie in a string that was kept as it is, or is malformed.
	skipped, whole := math.MaxInt, true
	w.starts = w.starts[:0]
	err := w.decoder.WalkFor(&w.focus, c, func(v bodypath.Value) bool {
		w.follow(v)
		if v.Nesting >= skipped {
			return true
		}
		skipped = math.MaxInt
		start, kept := w.firstNamedStep(v.Path)
		if kept || v.Fault != nil {
			skipped = v.Nesting + 1
		}
		switch {
		case !kept:
			whole = whole && (v.Fault == nil || !slices.ContainsFunc(w.keep, func(p bodypath.Pattern) bool { return p.MayMatchBeneath(v.Path) }))
		case c.Kind == readable.PlainText || c.Kind == readable.Scalar:
			out = slices.Clone(v.Text)
		case len(out) > maxKeptSize:
			whole = false
		default:
			out = appendValue(out, v.Path[start:], v.Text)
		}
		return true
	})
	if err != nil {
		for i, p := range w.keep {
			w.held[i] = w.held[i] && !isInBody(p)
		}
		return nil, false
	}
	return out, whole
}

func isInBody(p bodypath.Pattern) bool {
	_, isHeader := p.Header()
	return !isHeader
}

const unnamed = -1

// follow brings starts up to date, looking only at the steps that are new.
func (w *worker) follow(v bodypath.Value) {
	count := len(w.keep)
	w.starts = w.starts[:min(len(w.starts), v.Same*count)]
	for length := len(w.starts)/count + 1; length <= len(v.Path); length++ {
		for _, p := range w.keep {
			start := unnamed
			if p.Matches(v.Path[:length]) {
				start = length - p.Steps()
			} else if length > 1 {
				start = w.starts[len(w.starts)-count]
			}
			w.starts = append(w.starts, start)
		}
	}
}

// firstNamedStep returns where in path the kept patterns begin. The steps before
// that were not asked for, and a JSON key can be data.
func (w *worker) firstNamedStep(path bodypath.Path) (first int, kept bool) {
	first = len(path)
	for i, pattern := range w.keep {
		start := unnamed
		if len(path) > 0 {
			start = w.starts[len(w.starts)-len(w.keep)+i]
		} else if pattern.Matches(path) {
			start = 0
		}
		if start != unnamed {
			w.held[i], first, kept = true, min(first, start), true
		}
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
