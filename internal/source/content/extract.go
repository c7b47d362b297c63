package content

import (
	"cmp"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/body/bodypath"
	"github.com/mqrescue/mqrescue/internal/body/busheader"
)

// Extractor finds the values that some paths name. It is safe for concurrent use.
type Extractor struct {
	inBody, inHeaders []wanted
	focus             *bodypath.Focus
}

// wanted is a pattern, and the result that its values go to.
type wanted struct {
	bodypath.Pattern
	result int
}

type foundValue struct {
	result   int
	identity int64
}

// NewExtractor takes, for each result, the patterns whose values make it up.
func NewExtractor(results [][]bodypath.Pattern) *Extractor {
	e := &Extractor{}
	var patterns []bodypath.Pattern
	for result, alternatives := range results {
		for _, p := range alternatives {
			if _, ok := p.Header(); ok {
				e.inHeaders = append(e.inHeaders, wanted{p, result})
			} else {
				e.inBody, patterns = append(e.inBody, wanted{p, result}), append(patterns, p)
			}
		}
	}
	e.focus = bodypath.NewFocus(patterns)
	return e
}

// ReadsBodies reports whether a path leads into the bodies of b. MassTransit keeps its headers there.
func (e *Extractor) ReadsBodies(b *dump.Block) bool { return len(e.inBody) > 0 || MayComeFromBus(b) }

var errCodePage = errors.New("a value is in an unknown code page, so only its ASCII characters compare")

// Extract fills results with the values in m, in their order there. An error
// says why some part of m that may hold more could not be looked into.
func (r *Reader) Extract(e *Extractor, m *dump.Message, t *dump.Traits, results [][]string) (err error) {
	clear(results)
	if len(e.inHeaders) > 0 {
		var headers busheader.Headers
		headers, err = r.Headers(m)
		for _, h := range headers.All {
			for _, w := range e.inHeaders {
				if name, _ := w.Header(); strings.EqualFold(name, h.Name) {
					results[w.result] = append(results[w.result], strings.Clone(h.Value))
				}
			}
		}
	}
	if len(e.inBody) == 0 {
		return err
	}
	clear(r.met)
	walkErr := r.walk(m, t, e.focus, func(v bodypath.Value) bool {
		for i, done := 0, -1; i < len(e.inBody); i++ {
			if w := &e.inBody[i]; w.result != done && w.Matches(v.Path) && r.isNew(foundValue{w.result, v.Identity}) {
				results[w.result], done = append(results[w.result], string(v.Text)), w.result
				if !utf8.Valid(v.Text) {
					err = errCodePage
				}
			}
		}
		return true
	})
	return cmp.Or(walkErr, err)
}

// isNew counts a value of a shared .NET object once, however many paths lead to it.
func (r *Reader) isNew(v foundValue) bool {
	if v.identity == 0 {
		return true
	}
	if r.met == nil {
		r.met = map[foundValue]bool{}
	}
	met := r.met[v]
	r.met[v] = true
	return !met
}
