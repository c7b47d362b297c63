package jsonscan

import (
	"bytes"
	"encoding/json"
	"testing"
)

// FuzzMembers compares the walk with encoding/json's on whatever that accepts.
func FuzzMembers(f *testing.F) {
	for _, seed := range []string{
		`{}`, ` { "a" : 1 , "a":"x\"\\", "b":[{"c":"}"},2]` + "\r\n}", `{"a":}`, `{"a":"`, `{"a":[1}`, `{"a":1,}`, `[1]`, `{"\u00e9":null}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var values [][]byte
		o := Members(data)
		for o.Next() {
			values = append(values, o.Value())
		}
		decoder := json.NewDecoder(bytes.NewReader(data))
		if first, _ := decoder.Token(); first != json.Delim('{') || !json.Valid(data) || len(data) > MaxDepth {
			return
		}
		if o.Failed() || len(bytes.TrimSpace(o.Rest())) > 0 {
			t.Fatalf("failed %v, rest %q", o.Failed(), o.Rest())
		}
		for ; decoder.More(); values = values[1:] {
			var want json.RawMessage
			_, _ = decoder.Token() // The data is valid.
			if err := decoder.Decode(&want); err != nil || len(values) == 0 || !bytes.Equal(values[0], want) {
				t.Fatalf("found %q, want %s first (%v)", values, want, err)
			}
		}
		if len(values) > 0 {
			t.Fatalf("invented %q", values)
		}
	})
}

func TestFaultsAreTold(t *testing.T) {
	for _, text := range []string{``, `[]`, `{`, `{"a"`, `{"a":`, `{"a":}`, `{"a":1`, `{"a":"x`, `{"a":,"b":1}`, `{"a":"x" "b":2}`, `{"a":["]"}`} {
		o := Members([]byte(text))
		for members := 0; o.Next(); members++ {
			if members > 0 {
				t.Errorf("%s has a second member", text)
			}
		}
		if !o.Failed() {
			t.Errorf("%s passed for an object", text)
		}
	}
}

func TestBackslashThatEscapesNothingStays(t *testing.T) {
	if got := AppendUnescaped(nil, []byte(`C:\Data\\\u00e9\/\"`)); string(got) != `C:\Data\é/"` {
		t.Errorf("got %s", got)
	}
}
