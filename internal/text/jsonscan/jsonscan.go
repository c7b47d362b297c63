// Package jsonscan walks JSON where it lies. Unlike encoding/json it gives
// offsets, shows repeated keys, and passes over a long string at the speed of
// IndexByte. It checks only enough to find where each value ends.
package jsonscan

import "bytes"

// Object walks the members of one object.
type Object struct {
	// Key is the current member's key as it is spelled, without its quotes.
	Key []byte
	// Start and End enclose the current member's value, with its quotes if it is a string.
	Start, End int

	data            []byte
	at              int
	started, failed bool
}

// Members starts before the first member of the object that data begins with, after any white space.
func Members(data []byte) Object {
	o := Object{data: data}
	o.failed = !o.accept('{')
	return o
}

// Next moves to the next member, and reports whether there is one.
func (o *Object) Next() bool {
	if o.failed || o.peek() == '}' {
		return false
	}
	o.failed = !o.readMember()
	o.started = true
	return !o.failed
}

// Value returns the current member's value as it is spelled.
func (o *Object) Value() []byte { return o.data[o.Start:o.End] }

// IsString says whether the current member's value is a string.
func (o *Object) IsString() bool { return o.data[o.Start] == '"' }

// Failed says whether Next stopped at a fault, and not at the closing brace.
func (o *Object) Failed() bool { return o.failed }

// Rest returns what follows the closing brace, once Next has reached it.
func (o *Object) Rest() []byte { return o.data[min(o.at+1, len(o.data)):] }

func (o *Object) readMember() bool {
	if o.started && !o.accept(',') || o.peek() != '"' {
		return false
	}
	length := StringLength(o.data[o.at:])
	if length < 0 {
		return false
	}
	o.Key, o.at = o.data[o.at+1:o.at+length-1], o.at+length
	if !o.accept(':') || o.peek() == 0 {
		return false
	}
	if length = valueLength(o.data[o.at:]); length <= 0 {
		return false
	}
	o.Start, o.End = o.at, o.at+length
	o.at = o.End
	return true
}

// peek passes over white space. It returns 0 at the end of the data.
func (o *Object) peek() byte {
	for ; o.at < len(o.data); o.at++ {
		if c := o.data[o.at]; !IsSpace(c) {
			return c
		}
	}
	return 0
}

func (o *Object) accept(c byte) bool {
	if o.peek() != c {
		return false
	}
	o.at++
	return true
}

// IsSpace tells JSON's four white space characters.
func IsSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\n' || c == '\r' }

// StringLength returns the length, with both quotes, of the string that b starts with, or -1 if it is not closed.
func StringLength(b []byte) int {
	for at := 1; ; at++ {
		quote := bytes.IndexByte(b[at:], b[0])
		if quote < 0 {
			return -1
		}
		at += quote
		backslashes := 0
		for b[at-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return at + 1
		}
	}
}

// valueLength returns the length of the member's value that b starts with, or -1 if the data ends first.
func valueLength(b []byte) int {
	if b[0] == '"' {
		return StringLength(b)
	}
	depth := 0
	for at := 0; at < len(b); at++ {
		switch c := b[at]; {
		case c == '"':
			length := StringLength(b[at:])
			if length < 0 {
				return -1
			}
			at += length - 1
		case c == '{' || c == '[':
			depth++
		case depth == 0 && (c == ',' || c == '}' || c == ']'):
			return len(bytes.TrimRight(b[:at], " \t\r\n"))
		case c == '}' || c == ']':
			depth--
		}
	}
	return -1
}

// CountValues counts what commas separate, at every depth.
func CountValues(b []byte) int {
	count := 1
	for at := 0; at < len(b); at++ {
		switch b[at] {
		case '"':
			length := StringLength(b[at:])
			if length < 0 {
				return count
			}
			at += length - 1
		case ',':
			count++
		}
	}
	return count
}
