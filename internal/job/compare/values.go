package compare

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"iter"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/body/bodypath"
	"github.com/mqrescue/mqrescue/internal/body/readable"
	"github.com/mqrescue/mqrescue/internal/source/content"
)

// Value is a value inside a pair of messages that differs. Old is nil if only B holds it, and New if only A does.
type Value struct {
	Message  Message
	Path     string
	Old, New *string
}

// Values yields the values that differ in the bodies and headers of each changed pair, in the order of A.
// It needs [Options.Values], and counts in Unread the pairs whose values it cannot compare.
func (c *Comparison) Values() iter.Seq2[Value, error] {
	return func(yield func(Value, error) bool) {
		c.Unread = 0
		var lister valueLister
		for a, b := range c.changedPairs() {
			details, errDetails := c.store.details(a)
			before, errA := c.store.inside(a)
			after, errB := c.store.inside(b)
			if err := cmp.Or(errDetails, errA, errB); err != nil {
				yield(Value{}, err)
				return
			}
			values, err := lister.compare(&before, &after)
			if err != nil {
				c.Unread++
			}
			for _, v := range values {
				v.Message = c.message(a, details)
				if !yield(v, nil) {
					return
				}
			}
		}
	}
}

// packInside returns what the values of m are read from: a line of JSON, and then the body.
func packInside(m *dump.Message) ([]byte, error) {
	head, err := json.Marshal(inside{m.Label, m.BodyType, m.Extension, m.JMS, m.Origin.Redacted})
	return append(append(head, '\n'), m.Body...), err
}

type inside struct {
	Label     string    `json:"l,omitempty"`
	BodyType  uint32    `json:"t,omitempty"`
	Extension []byte    `json:"e,omitempty"`
	JMS       *dump.JMS `json:"j,omitempty"`
	Redacted  bool      `json:"r,omitempty"`
}

func unpackInside(packed []byte) (dump.Message, error) {
	head, body, _ := bytes.Cut(packed, []byte("\n"))
	var in inside
	err := json.Unmarshal(head, &in)
	return dump.Message{
		Label: in.Label, BodyType: in.BodyType, Extension: in.Extension, JMS: in.JMS,
		Origin: dump.Origin{Redacted: in.Redacted}, Body: bytes.Clone(body),
	}, err
}

// maxValuesSize bounds the memory for the paths and values of one pair.
const maxValuesSize = 48 << 20

var errManyValues = errors.New("the messages hold too many values to compare")

// valueLister lines up the values of two messages: the first at a path with the first, and so on.
type valueLister struct {
	decoder readable.Decoder
	reader  content.Reader
	path    []byte

	values []Value
	// waiting holds, for each path, the places in values that have no new value yet.
	waiting map[string][]int
	size    int
}

// compare returns the values that differ. After an error it returns none, since those that are missing would seem removed.
func (l *valueLister) compare(a, b *dump.Message) ([]Value, error) {
	l.values, l.waiting, l.size = nil, map[string][]int{}, 0
	withBody := !bytes.Equal(a.Body, b.Body) || a.BodyType != b.BodyType
	if err := cmp.Or(l.walk(a, withBody, l.addOld), l.walk(b, withBody, l.addNew)); err != nil {
		return nil, err
	}
	differing := l.values[:0]
	for _, v := range l.values {
		if v.Old == nil || v.New == nil || *v.Old != *v.New {
			differing = append(differing, v)
		}
	}
	return differing, nil
}

func (l *valueLister) addOld(path, text string) {
	l.waiting[path] = append(l.waiting[path], len(l.values))
	l.values = append(l.values, Value{Path: path, Old: &text})
}

func (l *valueLister) addNew(path, text string) {
	places := l.waiting[path]
	if len(places) == 0 {
		l.values = append(l.values, Value{Path: path, New: &text})
		return
	}
	l.values[places[0]].New, l.waiting[path] = &text, places[1:]
}

func (l *valueLister) walk(m *dump.Message, withBody bool, add func(path, text string)) error {
	// Headers that an envelope holds are values of the body too, and are listed as those.
	outside := *m
	outside.Body = nil
	headers, err := l.reader.Headers(&outside)
	for _, h := range headers.All {
		add(bodypath.HeaderPath(h.Name), h.Value)
	}
	if err != nil || !withBody {
		return err
	}
	err = l.decoder.Walk(l.decoder.Open(content.Body(m)), func(v bodypath.Value) bool {
		const overhead = 160
		// A document in a string is listed by its values.
		if !v.Document || v.Fault != nil {
			l.path = v.Path.Append(l.path[:0])
			add(string(l.path), string(v.Text))
			l.size += len(l.path) + len(v.Text) + overhead
		}
		return l.size <= maxValuesSize
	})
	if l.size > maxValuesSize {
		return errManyValues
	}
	return err
}
