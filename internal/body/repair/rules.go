// Package repair turns the rules of --set, --replace and --rename-type into
// edits of a message's body and headers. It changes values, and adds or removes none.
package repair

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/mqrescue/mqrescue/internal/body/bodypath"
	"github.com/mqrescue/mqrescue/internal/body/dotnet"
)

// Kind is what a rule does. Its text is the flag that gives such a rule.
type Kind string

// The kinds.
const (
	Set        Kind = "--set"
	Replace    Kind = "--replace"
	RenameType Kind = "--rename-type"
)

// Rule is one repair.
type Rule struct {
	Kind Kind
	// Text is the rule as it was typed.
	Text string
	// Path is zero in a RenameType, and Old is empty in a Set.
	Path     bodypath.Pattern
	Old, New string

	rename dotnet.Rename
}

func (r Rule) String() string { return string(r.Kind) + " " + r.Text }

// Parse reads PATH=VALUE, PATH=OLD=NEW or OLD=NEW. In a value \= is an equals sign, and any other backslash is itself.
func Parse(kind Kind, text string) (r Rule, err error) {
	r = Rule{Kind: kind, Text: text}
	switch {
	case !utf8.ValidString(text):
		return r, errors.New("it is not valid UTF-8; set the terminal to that encoding")
	case kind == RenameType:
		return r, r.parseRename()
	}
	path, rest, found := cutPath(text)
	values := splitValues(rest)
	switch {
	case kind == Set && !found:
		return r, errors.New("write PATH=VALUE, as in Currency=EUR")
	case kind == Set:
		r.New = strings.Join(values, "=")
	case len(values) != 2:
		return r, errors.New(`write PATH=OLD=NEW, as in CallbackUrl=old.example=new.example; inside OLD or NEW, \= is an equals sign`)
	case values[0] == "":
		return r, errors.New("OLD is empty; to give a value a whole new text, use --set")
	default:
		r.Old, r.New = values[0], values[1]
	}
	r.Path, err = bodypath.Parse(strings.TrimSpace(path))
	return r, err
}

// cutPath leaves the path's own escapes in place.
func cutPath(text string) (path, rest string, found bool) {
	for at := 0; at < len(text); at++ {
		switch text[at] {
		case '\\':
			at++
		case '=':
			return text[:at], text[at+1:], true
		}
	}
	return text, "", false
}

func splitValues(text string) (values []string) {
	for _, part := range strings.Split(text, "=") {
		if last := len(values) - 1; last >= 0 && strings.HasSuffix(values[last], `\`) {
			values[last] = strings.TrimSuffix(values[last], `\`) + "=" + part
			continue
		}
		values = append(values, part)
	}
	return values
}

// assemblyDetail matches the equals signs that belong to an assembly's name, which need no backslash.
var assemblyDetail = regexp.MustCompile(`(?i)(,\s*(?:Version|Culture|PublicKeyToken))=`)

func (r *Rule) parseRename() (err error) {
	names := splitValues(assemblyDetail.ReplaceAllString(r.Text, `$1\=`))
	if len(names) != 2 {
		return errors.New("write OLD=NEW, as in Shop.Order=Sales.Order")
	}
	r.Old, r.New = names[0], names[1]
	r.rename, err = dotnet.ParseRename(r.Old, r.New)
	return err
}

// Check refuses rules that ask two things of the same text.
func Check(rules []Rule) error {
	for i, r := range rules {
		for _, earlier := range rules[:i] {
			samePath := strings.EqualFold(r.Path.String(), earlier.Path.String())
			overlap := r.Kind == Set || earlier.Kind == Set || r.Old == earlier.Old
			if samePath && overlap && (r.Old != earlier.Old || r.New != earlier.New) {
				return fmt.Errorf("%s contradicts %s; keep one of them", r, earlier)
			}
		}
	}
	return nil
}
