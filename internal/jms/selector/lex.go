package selector

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	nameToken
	keywordToken
	stringToken
	numberToken
	symbolToken
	fileToken
)

// token's text is a keyword in upper case, a string's value, a file's name, or else the source text.
type token struct {
	kind   tokenKind
	text   string
	offset int
}

func (t token) String() string {
	text := t.text
	if runes := []rune(text); len(runes) > 40 {
		text = string(runes[:40]) + "..."
	}
	switch t.kind {
	case endToken:
		return "the end of the selector"
	case stringToken:
		return "the string '" + text + "'"
	case fileToken:
		return "@" + text
	default:
		return text
	}
}

// tokenize takes a run of words and hyphens for one name if isName, which may be nil, knows it.
func tokenize(source string, isName func(string) bool) ([]token, error) {
	var tokens []token
	for offset := 0; ; {
		offset = len(source) - len(strings.TrimLeftFunc(source[offset:], unicode.IsSpace))
		if offset == len(source) {
			return append(tokens, token{endToken, "", offset}), nil
		}
		t, size, problem, fix := scanToken(source[offset:])
		if problem != "" {
			if len(tokens) > 0 && strings.HasSuffix(source[:tokens[len(tokens)-1].offset], `\'`) {
				fix = "a backslash escapes nothing; double a quote inside a string: 'it''s'"
			}
			return nil, newError(source, offset, problem, fix)
		}
		if isName != nil && t.kind == nameToken && strings.HasPrefix(source[offset+size:], "-") {
			const longest = 64
			rest := source[offset:min(offset+longest, len(source))]
			joined := strings.TrimSuffix(rest, strings.TrimLeftFunc(rest, func(r rune) bool { return r == '-' || continuesName(r) }))
			if isName(joined) {
				t.text, size = joined, len(joined)
			}
		}
		t.offset = offset
		tokens = append(tokens, t)
		offset += size
	}
}

func scanToken(s string) (t token, size int, problem, fix string) {
	r, _ := utf8.DecodeRuneInString(s)
	switch {
	case r == '\'':
		return scanString(s)
	case r == '@':
		return scanFile(s)
	case r == '(', r == ')', r == ',':
		return token{kind: symbolToken, text: s[:1]}, 1, "", ""
	case isDigit(s, 0) || r == '.' && isDigit(s, 1):
		size = numberLength(s)
		return token{kind: numberToken, text: s[:size]}, size, "", ""
	case startsName(r):
		size = len(s) - len(strings.TrimLeftFunc(s, continuesName))
		if word := keyword(s[:size]); word != "" {
			return token{kind: keywordToken, text: word}, size, "", ""
		}
		return token{kind: nameToken, text: s[:size]}, size, "", ""
	}
	if symbol, fix := foreignSymbol(s); symbol != "" {
		return token{}, 0, symbol + " is not part of the selector language", fix
	}
	for _, symbol := range [...]string{"<>", "<=", ">=", "=", "<", ">", "+", "-", "*", "/"} {
		if strings.HasPrefix(s, symbol) {
			return token{kind: symbolToken, text: symbol}, len(symbol), "", ""
		}
	}
	return token{}, 0, fmt.Sprintf("unexpected character %q", r), "if it is part of a text, put that text in single quotes"
}

func scanString(s string) (t token, size int, problem, fix string) {
	for size = 1; ; size++ {
		end := strings.IndexByte(s[size:], '\'')
		if end < 0 {
			return token{}, 0, "this string has no closing quote", "end it with ', and double a quote inside it: 'it''s'"
		}
		size += end + 1
		if !strings.HasPrefix(s[size:], "'") {
			return token{kind: stringToken, text: strings.ReplaceAll(s[1:size-1], "''", "'")}, size, "", ""
		}
	}
}

// scanFile reads @name, or @'name' if the name has spaces or parentheses.
func scanFile(s string) (t token, size int, problem, fix string) {
	if strings.HasPrefix(s, "@'") {
		t, size, problem, fix = scanString(s[1:])
		return token{kind: fileToken, text: t.text}, size + 1, problem, fix
	}
	if size = strings.IndexFunc(s, func(r rune) bool { return unicode.IsSpace(r) || r == ')' }); size < 0 {
		size = len(s)
	}
	if size == 1 {
		return token{}, 0, "@ is not followed by the name of a file", "write IN @ids.txt; if the @ is part of a text, put that text in single quotes"
	}
	return token{kind: fileToken, text: s[1:size]}, size, "", ""
}

// foreignSymbol recognises the operators and quotes of other languages.
func foreignSymbol(s string) (symbol, fix string) {
	if text, _, closed := strings.Cut(s[1:], `"`); s[0] == '"' && closed && len(text) < 200 {
		return "a double quote", "strings take single quotes: '" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	const quotes = "strings take straight single quotes: 'text'"
	for _, slip := range [...]struct{ symbol, fix string }{
		{"==", "write ="}, {"!=", "write <>"}, {"=>", "write >="}, {"=<", "write <="},
		{"&&", "write AND"}, {"&", "write AND"}, {"||", "write OR"}, {"|", "write OR"}, {"!", "write NOT"},
		{"=~", "write LIKE 'pattern', where % is any text"}, {"~", "write LIKE 'pattern', where % is any text"},
		{"%", "a LIKE pattern goes in single quotes; for a remainder write a - a / b * b"},
		{";", "remove it"}, {`"`, quotes}, {"`", quotes}, {"‘", quotes}, {"’", quotes}, {"“", quotes}, {"”", quotes},
	} {
		if strings.HasPrefix(s, slip.symbol) {
			return slip.symbol, slip.fix
		}
	}
	return "", ""
}

// numberLength takes in trailing letters too, so that 1abc is one bad number.
func numberLength(s string) int {
	hex := strings.HasPrefix(s, "0x") || strings.HasPrefix(s, "0X")
	for i, r := range s {
		exponentSign := (r == '+' || r == '-') && !hex && (s[i-1] == 'e' || s[i-1] == 'E')
		if !continuesName(r) && r != '.' && !exponentSign {
			return i
		}
	}
	return len(s)
}

func isDigit(s string, i int) bool { return i < len(s) && '0' <= s[i] && s[i] <= '9' }

// startsName and continuesName follow Character.isJavaIdentifierStart and Part.
func startsName(r rune) bool {
	return unicode.In(r, unicode.L, unicode.Nl, unicode.Sc, unicode.Pc)
}

func continuesName(r rune) bool {
	return startsName(r) || unicode.In(r, unicode.Nd, unicode.Mn, unicode.Mc)
}

func keyword(name string) string {
	for _, word := range [...]string{"AND", "OR", "NOT", "BETWEEN", "IN", "LIKE", "ESCAPE", "IS", "NULL", "TRUE", "FALSE"} {
		// Equal lengths keep Unicode's folding of K and S out.
		if len(name) == len(word) && strings.EqualFold(name, word) {
			return word
		}
	}
	return ""
}
