package content

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/body/bodypath"
	"github.com/mqrescue/mqrescue/internal/body/readable"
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

var (
	errCodePage = errors.New("a value is in an unknown code page, so only its ASCII characters compare")
	errWithheld = errors.New("the message is redacted")
	errTooMany  = errors.New("a path finds more than a million values in one message")
)

const maxValues = 1_000_000

// Found is what a message holds for one result of an [Extractor].
type Found struct {
	// Values are in the message's order.
	Values []string
	// Unknown says why a part of the message that may hold values could not be read. It is nil if
	// Values are all that there are, so only then does an empty list mean that the message has none.
	Unknown error
	// Null is set if the message has the path with a null or an empty list, which shows that it is no slip.
	Null bool

	gap error
}

// Find fills results with what m holds.
func (r *Reader) Find(e *Extractor, m *dump.Message, t *dump.Traits, results []Found) {
	clear(results)
	if len(e.inBody) > 0 {
		r.null = append(r.null[:0], make([]bool, len(e.inBody))...)
		r.focus = *e.focus
		r.focus.ToTheEnd, r.focus.Null = t.Undecodable != "", r.null
		r.findInBody(e, m, t, results)
		// Only a walk to the end shows that no fault hides a missing value.
		if r.focus.Shortened && slices.ContainsFunc(e.inBody, func(w wanted) bool { return results[w.result].Values == nil }) {
			clear(results)
			r.focus.ToTheEnd = true
			r.findInBody(e, m, t, results)
		}
	}
	if len(e.inHeaders) > 0 {
		r.findInHeaders(e, m, results)
	}
	for i := 0; i < len(results) && t.Redacted; i++ {
		if results[i].Values == nil && slices.ContainsFunc(slices.Concat(e.inBody, e.inHeaders), func(w wanted) bool { return w.result == i }) {
			results[i].Unknown = errWithheld
		}
	}
}

func (r *Reader) findInHeaders(e *Extractor, m *dump.Message, results []Found) {
	headers, err := r.Headers(m)
	for _, w := range e.inHeaders {
		found := &results[w.result]
		found.Unknown = cmp.Or(found.Unknown, err)
		if name, _ := w.Header(); m.JMS != nil {
			found.Null = found.Null || slices.ContainsFunc(m.JMS.Properties, func(p dump.JMSValue) bool { return p.Type == "" && strings.EqualFold(p.Name, name) })
		}
	}
	for _, h := range headers.All {
		for _, w := range e.inHeaders {
			if name, _ := w.Header(); strings.EqualFold(name, h.Name) {
				results[w.result].Values = append(results[w.result].Values, strings.Clone(h.Value))
			}
		}
	}
}

func (r *Reader) findInBody(e *Extractor, m *dump.Message, t *dump.Traits, results []Found) {
	clear(r.met)
	linked := false
	err := r.walk(m, t, &r.focus, func(v bodypath.Value) bool {
		linked = linked || v.Link != 0
		r.add(e, &v, nil, results)
		return true
	})
	if linked {
		err = cmp.Or(err, r.decoder.Aliases(e.focus, r.decoder.Open(Body(m)), func(a readable.Alias) {
			r.add(e, &bodypath.Value{Path: a.Path, Text: a.Text, Identity: a.Identity}, a.Written, results)
		}))
	}
	for i, w := range e.inBody {
		results[w.result].Null = results[w.result].Null || r.null[i]
		if err != nil {
			w.noteFault(results, err)
		}
	}
	for _, w := range e.inBody {
		if found := &results[w.result]; found.Values == nil {
			found.Unknown = cmp.Or(found.Unknown, found.gap)
		}
	}
}

// add gives a value to each result that names it, unless that has found it at the path where it is written.
func (r *Reader) add(e *Extractor, v *bodypath.Value, written bodypath.Path, results []Found) {
	for i, done := 0, -1; i < len(e.inBody); i++ {
		w := &e.inBody[i]
		if v.Fault != nil && w.MayMatchBeneath(v.Path) {
			w.noteFault(results, v.Fault)
		}
		if w.result == done || !w.Matches(v.Path) || written != nil && e.names(w.result, written) || !r.isNew(foundValue{w.result, v.Identity}) {
			continue
		}
		found := &results[w.result]
		if len(found.Values) == maxValues {
			found.Unknown = errTooMany
			continue
		}
		found.Values, done = append(found.Values, string(v.Text)), w.result
		if !utf8.Valid(v.Text) {
			found.Unknown = errCodePage
		}
	}
}

func (e *Extractor) names(result int, path bodypath.Path) bool {
	return slices.ContainsFunc(e.inBody, func(w wanted) bool { return w.result == result && w.Matches(path) })
}

// noteFault lets a value that was found stand, if the rest of its document is there and does not name it again.
func (w *wanted) noteFault(results []Found, fault error) {
	if gap, ok := errors.AsType[*bodypath.GapError](fault); ok && !gap.MayHold(w.Pattern) {
		results[w.result].gap = fault
	} else {
		results[w.result].Unknown = fault
	}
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
