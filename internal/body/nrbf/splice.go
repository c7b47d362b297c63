package nrbf

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"net/url"
	"slices"
	"unicode/utf16"
)

// splicer collects the bytes that change in a stream.
type splicer struct {
	*Reader
	splices []splice
	// strings holds the new text of members that refer to a string, by their offsets.
	strings map[int32]string
	// lastID is the highest id of an object or a library, or 0 until one is needed.
	lastID int32
}

type splice struct {
	from, to int32
	with     []byte
}

func appendString(out []byte, text string) []byte {
	return append(binary.AppendUvarint(out, uint64(len(text))), text...)
}

// prefixOf returns the offset of the length before a string.
func (s *splicer) prefixOf(content value) int32 {
	prefix := binary.AppendUvarint(nil, uint64(content.n))
	if !bytes.HasSuffix(s.data[:content.at], prefix) {
		s.fail(errLayout)
		return content.at
	}
	return content.at - int32(len(prefix))
}

func (s *splicer) replace(v value, with []byte) {
	s.splices = append(s.splices, splice{v.at, v.at + v.n, with})
}

func (s *splicer) replaceString(content value, text string) {
	s.splices = append(s.splices, splice{s.prefixOf(content), content.at + content.n, appendString(nil, text)})
}

// set changes a value that appendScalar accepts.
func (s *splicer) set(stored value, newText string) {
	v, o := s.resolve(stored), s.object(stored)
	c, old := codecOf(v), []byte(nil)
	switch {
	case c != nil:
		old = s.bytes(v)
	case s.object(v).isString():
		c = &codecs[text]
	default:
		s.fail(errComputed)
		return
	}
	data, ok := c.write(newText, old)
	switch {
	case !ok:
		s.fail(doesNotFit(c.name))
	case v.kind == reference:
		s.strings[v.at] = newText
		s.fitHolder(o, newText)
	case v.kind == decimal, v.kind == text:
		s.replaceString(v, string(data))
	case v.kind == byteArray, v.kind == characters:
		if o.class != nil {
			o = s.object(o.member(o.class.shape.items))
		}
		s.setArray(o, data)
	default:
		s.replace(v, data)
	}
}

func utf16Length(text string) int { return len(utf16.Encode([]rune(text))) }

// fitHolder sees to what a class checks when it is loaded with a string.
func (s *splicer) fitHolder(o *object, newText string) {
	switch {
	case o.class == nil:
	case string(o.class.name) == uriClass:
		isAbsolute := o.named("RelativeUri").kind == 0
		u, err := url.Parse(newText)
		if isAbsolute && (err != nil || !u.IsAbs() || u.Hostname() == "" && u.Opaque == "" && u.Scheme != "file") {
			s.fail(doesNotFit("an absolute Uri"))
		} else if !isAbsolute && err == nil && u.IsAbs() {
			s.fail(doesNotFit("a relative Uri"))
		}
	case string(o.class.name) == builderClass:
		length, capacity := utf16Length(newText), o.named("Capacity")
		if length > s.number(o.named("m_MaxCapacity"), math.MaxInt32) {
			s.fail(doesNotFit("a StringBuilder with less room"))
		} else if length > s.number(capacity, math.MaxInt32) {
			s.replace(capacity, littleEndian(uint64(length), 4))
		}
	}
}

func (s *splicer) setArray(o *object, data []byte) {
	length := len(data)
	if o.content.kind == character {
		length = utf16Length(string(data))
	}
	s.replace(o.content, data)
	switch {
	case length == int(o.length):
	case s.data[o.at-1] == recordArraySinglePrimitive:
		s.replace(value{at: o.at + 4, n: 4}, littleEndian(uint64(length), 4))
	default:
		s.fail(doesNotFit("an array of fixed dimensions"))
	}
}

func (s *splicer) newID() []byte {
	if s.lastID == 0 {
		s.lastID = s.lastLibrary
		for _, o := range s.objects[:s.stored] {
			s.lastID = max(s.lastID, o.id, -o.id)
		}
	}
	if s.lastID == math.MaxInt32 {
		s.fail(errLayout)
	}
	s.lastID++
	return littleEndian(uint64(s.lastID), 4)
}

// placeStrings changes a string where it is stored if all its users agree.
// Otherwise the member that holds its record keeps that, and those that differ get another.
func (s *splicer) placeStrings() {
	users := map[int32][]value{}
	s.eachReference(func(v value) {
		if _, changes := s.strings[v.at]; changes {
			users[v.n] = nil
		}
	})
	s.eachReference(func(v value) {
		if others, changes := users[v.n]; changes {
			users[v.n] = append(others, v)
		}
	})
	for i := range s.stored {
		if o := &s.objects[i]; users[o.id] != nil {
			s.placeString(o, users[o.id])
		}
	}
}

func (s *splicer) eachReference(yield func(value)) {
	yield(s.root)
	for _, o := range s.objects[:s.stored] {
		for _, v := range o.values {
			if v.kind == reference {
				yield(v)
			}
		}
	}
}

func (s *splicer) placeString(o *object, users []value) {
	old := string(s.bytes(o.content))
	textOf := func(v value) string {
		if text, changes := s.strings[v.at]; changes {
			return text
		}
		return old
	}
	slices.SortFunc(users, func(a, b value) int { return cmp.Compare(a.at, b.at) })
	// A string that no member holds, such as the root, goes with its first user.
	holder := max(0, slices.IndexFunc(users, func(v value) bool { return v.at == o.at }))
	kept := textOf(users[holder])
	if kept != old {
		s.replaceString(o.content, kept)
	}
	ids := map[string][]byte{}
	for _, v := range users {
		text, record := textOf(v), value{at: v.at - 1, n: 5}
		switch {
		case text == kept:
		case ids[text] != nil:
			s.replace(record, append([]byte{recordMemberReference}, ids[text]...))
		default:
			ids[text] = s.newID()
			s.replace(record, appendString(append([]byte{recordBinaryObjectString}, ids[text]...), text))
		}
	}
}

// finish returns the stream with its changes.
func (s *splicer) finish() ([]byte, error) {
	s.placeStrings()
	slices.SortStableFunc(s.splices, func(a, b splice) int { return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.to, b.to)) })
	out, at := make([]byte, 0, len(s.data)), int32(0)
	for _, p := range s.splices {
		if p.from < at {
			return nil, cmp.Or(s.err, errShared)
		}
		out, at = append(append(out, s.data[at:p.from]...), p.with...), p.to
	}
	return append(out, s.data[at:]...), s.err
}
