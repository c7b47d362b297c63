package jsonscan

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func scanStrings(doc []byte) (texts []string, err error) {
	var s Scanner
	s.Reset(doc)
	for kind := s.Next(); kind != Done; kind = s.Next() {
		if kind == Key || kind == String {
			texts = append(texts, string(AppendUnescaped(nil, s.Text)))
		}
	}
	return texts, s.Err
}

func TestScannerFaults(t *testing.T) {
	for doc, want := range map[string]error{
		`{"a":1} {"b":NaN}`: nil, `{"a":12`: ErrTruncated, `{"a":"x\"`: ErrTruncated, `{"a"`: ErrTruncated, `[1,`: ErrTruncated,
		`{"a" 1}`: ErrMalformed, `{a-b:1}`: ErrMalformed, `{,}`: ErrMalformed, `[1 2]`: ErrMalformed, `[1}`: ErrMalformed, `[word]`: ErrMalformed, `{"a":}`: ErrMalformed,
		`/* c */ {a: 'it\'s "so"', $é1: [.5,,undefined,], d: new Date(1), // c` + "\n\u00a0}": nil, `{a:1 /* c`: ErrTruncated, `[1] /* c`: ErrTruncated,
		strings.Repeat("[", MaxDepth+1): ErrLimit,
	} {
		if _, err := scanStrings([]byte(doc)); !errors.Is(err, want) {
			t.Errorf("%.20s: got %v, want %v", doc, err, want)
		}
	}
}

func FuzzScannerAgreesWithEncodingJSON(f *testing.F) {
	f.Add([]byte(` {"a\u00fc":["\ud83d\ude00\\",{"":null},-1.5e3,[]],"b":"\/\""}`))
	f.Fuzz(func(t *testing.T, doc []byte) {
		got, err := scanStrings(doc)
		if !json.Valid(doc) || !utf8.Valid(doc) || errors.Is(err, ErrLimit) {
			return
		}
		var want []string
		decoder := json.NewDecoder(bytes.NewReader(doc))
		decoder.UseNumber()
		for token, end := decoder.Token(); end == nil; token, end = decoder.Token() {
			if text, ok := token.(string); ok {
				want = append(want, text)
			}
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	})
}
