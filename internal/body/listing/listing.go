// Package listing reads and writes the body of a JMS Map or Stream message.
//
// The body has one item to a line, and values stand unescaped so that a search finds them:
//
//	String "city" = Oslo
//	null "postcode"
//
// A Stream's items have no names. A tab marks each further line of a value.
// The listing is stored in archives, so its form is fixed.
package listing

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/mqrescue/mqrescue/internal/body/dotnet"
)

// Item is one entry. Its Type is empty if it is null.
type Item struct{ Name, Type, Value string }

const nullType = "null"

// Append adds an item to a listing, with its name if the message is a Map.
func Append(listing []byte, item Item, named bool) []byte {
	if item.Type == "" {
		listing = append(listing, nullType...)
	}
	listing = append(listing, item.Type...)
	if named {
		listing = strconv.AppendQuote(append(listing, ' '), item.Name)
	}
	if item.Type != "" {
		listing = append(append(listing, " = "...), strings.ReplaceAll(item.Value, "\n", "\n\t")...)
	}
	return append(listing, '\n')
}

// Parse returns the items up to the first fault. It does not check their types.
func Parse(listing string, named bool) ([]Item, error) {
	var items []Item
	for listing != "" {
		end := 0
		for line := range strings.Lines(listing) {
			if end > 0 && line[0] != '\t' {
				break
			}
			end += len(line)
		}
		item, ok := parseItem(strings.TrimSuffix(listing[:end], "\n"), named)
		if !ok {
			return items, fmt.Errorf(`item %d is not of the form Type "name" = value`, len(items)+1)
		}
		items, listing = append(items, item), listing[end:]
	}
	return items, nil
}

func parseItem(text string, named bool) (item Item, ok bool) {
	item.Type, text, _ = strings.Cut(text, " ")
	if named {
		quoted, err := strconv.QuotedPrefix(text)
		if err != nil {
			return item, false
		}
		item.Name, _ = strconv.Unquote(quoted)
		text = strings.TrimPrefix(text[len(quoted):], " ")
	}
	if item.Type == nullType {
		return Item{Name: item.Name}, named && text == ""
	}
	text, ok = strings.CutPrefix(text, "= ")
	item.Value = strings.ReplaceAll(text, "\n\t", "\n")
	return item, ok && item.Type != ""
}

// CheckType refuses a new value that an item or a property of a JMS type cannot take.
func CheckType(jmsType, value string) error {
	fits := false
	switch jmsType {
	case "String":
		fits = true
	case "Boolean":
		fits = value == "true" || value == "false"
	case "Byte", "Short", "Int", "Long", "Float", "Double":
		fits = dotnet.FitsType(strings.ToLower(jmsType), value)
	case "Char":
		fits = len(utf16.Encode([]rune(value))) == 1
	case "Bytes":
		_, err := base64.StdEncoding.DecodeString(value)
		fits = err == nil
	}
	if !fits {
		return dotnet.ErrDoesNotFit
	}
	return nil
}
