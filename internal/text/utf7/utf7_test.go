package utf7

import (
	"testing"
	"unicode/utf8"
)

// The first three are the examples of RFC 2152.
func TestDecode(t *testing.T) {
	for data, want := range map[string]string{
		"A+ImIDkQ.": "A≢Α.", "Hi Mom -+Jjo--!": "Hi Mom -☺-!", "+ZeVnLIqe-": "日本語", "1 +- 1": "1 + 1", "+2D3eAA": "😀", "+2D0-x": "\uFFFDx",
	} {
		if got := AppendDecoded(nil, []byte(data)); string(got) != want {
			t.Errorf("%s: %q", data, got)
		}
	}
}

func TestEncode(t *testing.T) {
	if got := AppendEncoded(nil, []byte(`{"a":"q@h+1"}`)); string(got) != "+AHsAIg-a+ACI-:+ACI-q+AEA-h+-1+ACIAfQ-" {
		t.Errorf("%s", got)
	}
}

func FuzzRoundTrip(f *testing.F) {
	f.Add([]byte("ü+ü-+😀/"))
	f.Fuzz(func(t *testing.T, text []byte) {
		AppendDecoded(nil, text)
		if got := AppendDecoded(nil, AppendEncoded(nil, text)); utf8.Valid(text) && string(got) != string(text) {
			t.Errorf("%q became %q", text, got)
		}
	})
}
