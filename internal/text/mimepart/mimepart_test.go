package mimepart

import (
	"strings"
	"testing"
)

func TestSplit(t *testing.T) {
	for text, want := range map[string]string{
		"preamble\r\n--B\r\nId: a\r\n b\r\n\r\none\r\n--B \r\n\r\n--B2\r\n\r\n--B--\r\n": "a b=one|=--B2\r\n",
		"--B\r\nid: a\r\n\r\none--B\r\n\r\ntwo--B--":                                     "a=one|=two",
		"--B\r\nContent-Length: 7\r\n\r\n--B--\r\n--B--":                                 "=--B--\r\n",
		"--B\r\nContent-Length: 1\r\n\r\none\r\n--B--":                                   "=one",
		"--B\r\n\r\none\r\n--B\r\n\r\ntw":                                                "=one|" + ErrUnclosed.Error(),
		"--B\r\nId: a\r\n--B--":                                                          ErrHeaders.Error(),
		"no boundary":                                                                    ErrUnclosed.Error(),
	} {
		var parts []string
		for p, err := range Split([]byte(text), "B") {
			if err != nil {
				parts = append(parts, err.Error())
			} else {
				parts = append(parts, p.Get("ID")+"="+text[p.Start:p.End])
			}
		}
		if got := strings.Join(parts, "|"); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func FuzzSplit(f *testing.F) {
	f.Add([]byte("--B\r\nContent-Length: 3\r\n\r\none--B\r\n\r\ntwo\r\n--B--"), "B")
	f.Fuzz(func(t *testing.T, data []byte, boundary string) {
		end := 0
		for p, err := range Split(data, boundary) {
			if err == nil && (p.Start <= end || p.End < p.Start || p.End > len(data)) {
				t.Fatalf("a part at %d:%d follows one that ends at %d", p.Start, p.End, end)
			}
			end = p.End
		}
	})
}
