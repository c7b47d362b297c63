package weblogic

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/jms"
)

// The body of a Map or Stream message is a listing with one item to a line, in
// which values stand unescaped so that a search finds them:
//
//	String "city" = Oslo
//	null "postcode"
//
// A Stream's items have no names. A tab marks each further line of a value.
// The listing is stored in archives, so its form is fixed.

const nullType = "null"

func appendItem(listing []byte, v dump.JMSValue, named bool) []byte {
	if v.Type == "" {
		listing = append(listing, nullType...)
	}
	listing = append(listing, v.Type...)
	if named {
		listing = strconv.AppendQuote(append(listing, ' '), v.Name)
	}
	if v.Type != "" {
		listing = append(append(listing, " = "...), strings.ReplaceAll(v.Value, "\n", "\n\t")...)
	}
	return append(listing, '\n')
}

func parseItems(listing string, named bool) ([]dump.JMSValue, error) {
	var items []dump.JMSValue
	for listing != "" {
		end := 0
		for line := range strings.Lines(listing) {
			if end > 0 && line[0] != '\t' {
				break
			}
			end += len(line)
		}
		v, ok := parseItem(strings.TrimSuffix(listing[:end], "\n"), named)
		if !ok {
			return nil, fmt.Errorf(`item %d is not of the form Type "name" = value`, len(items)+1)
		}
		items, listing = append(items, v), listing[end:]
	}
	return items, nil
}

func parseItem(text string, named bool) (v dump.JMSValue, ok bool) {
	v.Type, text, _ = strings.Cut(text, " ")
	if named {
		quoted, err := strconv.QuotedPrefix(text)
		if err != nil {
			return v, false
		}
		v.Name, _ = strconv.Unquote(quoted)
		text = strings.TrimPrefix(text[len(quoted):], " ")
	}
	if v.Type == nullType {
		return dump.JMSValue{Name: v.Name}, named && text == ""
	}
	text, ok = strings.CutPrefix(text, "= ")
	v.Value = strings.ReplaceAll(text, "\n\t", "\n")
	return v, ok && (jms.IsType(v.Type) || v.Type == jms.Unknown)
}
