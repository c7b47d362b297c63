// Package bodypath names the values inside a message body, whatever its format,
// and matches those names against the paths that people type.
package bodypath

import (
	"bytes"
	"errors"
	"slices"
	"strings"
)

// Path holds the names that lead from the root of a body to a value, without
// XML prefixes. It is empty for a body that is a single value.
type Path [][]byte

const (
	wholeBody    = "."
	headerPrefix = "header:"
	// special are the characters that a backslash must precede to be part of a name.
	special = `/\[*`
)

// String returns the path as [Parse] takes it.
func (p Path) String() string { return string(p.Append(nil)) }

// Append appends what String returns.
func (p Path) Append(out []byte) []byte {
	if len(p) == 0 {
		return append(out, wholeBody...)
	}
	for i, name := range p {
		if i > 0 {
			out = append(out, '/')
		}
		if len(name) == 0 {
			out = append(out, emptyName...)
		} else if name[0] == '@' || string(name) == wholeBody || string(name) == emptyName || i == 0 && hasHeaderPrefix(string(name)) {
			out = append(out, '\\')
		}
		for _, c := range name {
			if strings.IndexByte(special, c) >= 0 {
				out = append(out, '\\')
			}
			out = append(out, c)
		}
	}
	return out
}

// Ends returns a printed path and each shorter one that it ends with, all of which find its values.
func Ends(path string) []string {
	ends := []string{path}
	for at := 0; at < len(path) && !hasHeaderPrefix(path); at++ {
		switch path[at] {
		case '\\':
			at++
		case '/':
			ends = append(ends, path[at+1:])
		}
	}
	return ends
}

// emptyName stands for JSON's empty key.
const emptyName = `""`

// HeaderPath returns the path of a service bus header or JMS property.
func HeaderPath(name string) string { return headerPrefix + name }

func hasHeaderPrefix(text string) bool {
	return len(text) >= len(headerPrefix) && strings.EqualFold(text[:len(headerPrefix)], headerPrefix)
}

// Pattern is a path as typed. It matches in any letter case and whatever the
// prefixes, at any depth unless it begins with a slash.
type Pattern struct {
	text     string
	steps    []step
	anchored bool
	header   string
}

// step keeps a name with and without its prefix, since a colon is part of a JSON key.
type step struct{ name, local []byte }

func (s step) matches(name []byte) bool {
	return bytes.EqualFold(name, s.local) || len(s.name) > len(s.local) && bytes.EqualFold(name, s.name)
}

// Parse reads Name, Parent/Name, /Root/Name, header:Name, or "." for a body that is a single value.
func Parse(text string) (Pattern, error) {
	p := Pattern{text: text}
	switch {
	case text == wholeBody:
		p.anchored = true
		return p, nil
	case hasHeaderPrefix(text):
		if p.header = strings.TrimSpace(text[len(headerPrefix):]); p.header == "" {
			return p, errors.New("it names no header; write one such as header:NServiceBus.FailedQ")
		}
		return p, nil
	}
	// XPath's "//Name" means what "Name" does here.
	rest, anywhere := strings.CutPrefix(text, "//")
	if !anywhere {
		rest, p.anchored = strings.CutPrefix(rest, "/")
	}
	for more := true; more; {
		var s step
		var err error
		if s, rest, more, err = cutStep(rest); err != nil {
			return p, err
		}
		p.steps = append(p.steps, s)
	}
	return p, nil
}

func cutStep(text string) (s step, rest string, more bool, err error) {
	if text == emptyName || strings.HasPrefix(text, emptyName+"/") {
		rest, more = strings.CutPrefix(text[len(emptyName):], "/")
		return s, rest, more, nil
	}
	text = strings.TrimPrefix(text, "@")
	at := 0
	for ; at < len(text) && text[at] != '/'; at++ {
		switch c := text[at]; {
		case c == '\\' && at+1 < len(text):
			at++
		case c == '[', c == '*':
			return s, "", false, errors.New("a path has no indexes, conditions or wildcards: Lines/Sku finds the Sku of every line, and Sku finds it at any depth")
		}
		s.name = append(s.name, text[at])
	}
	if len(s.name) == 0 {
		return s, "", false, errors.New("a name is missing; write a path such as OrderId or Customer/Name")
	}
	if _, s.local, _ = bytes.Cut(s.name, []byte(":")); len(s.local) == 0 {
		s.local = s.name
	}
	s.local = sourceName(s.local)
	return s, text[min(at+1, len(text)):], at < len(text), nil
}

// String returns the pattern as it was typed.
func (p Pattern) String() string { return p.text }

// Header returns the name of the header that the pattern stands for, if it does.
// Such a pattern matches no path in a body.
func (p Pattern) Header() (name string, ok bool) { return p.header, p.header != "" }

// Matches reports whether the pattern names the value at path.
func (p Pattern) Matches(path Path) bool {
	above := len(path) - len(p.steps)
	if above < 0 || p.anchored && above > 0 || p.header != "" {
		return false
	}
	for i := len(p.steps) - 1; i >= 0; i-- {
		if !p.steps[i].matches(path[above+i]) {
			return false
		}
	}
	return true
}

// Steps returns the number of names in the pattern.
func (p Pattern) Steps() int { return len(p.steps) }

// MayMatchBeneath reports whether the pattern can name a value inside the one at path.
func (p Pattern) MayMatchBeneath(path Path) bool {
	if !p.anchored {
		return p.header == ""
	}
	return len(path) < len(p.steps) && slices.EqualFunc(p.steps[:len(path)], path, step.matches)
}
