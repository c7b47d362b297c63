package uriindex

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"
)

func holdersOf(t *testing.T, pattern string, bodies ...string) []int {
	t.Helper()
	var b Builder
	for group, body := range bodies {
		b.Add([]byte(body), group)
	}
	holders, err := Holders(b.Encode(), len(bodies), func(entry []byte) bool { return bytes.Contains(entry, []byte(Key(pattern))) })
	if err != nil {
		t.Fatal(err)
	}
	return holders
}

func wide(text string, order binary.AppendByteOrder) string {
	var b []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		b = order.AppendUint16(b, unit)
	}
	return string(b)
}

func TestOnlyTheBodiesWithTheURIHoldIt(t *testing.T) {
	const uri = "net.msmq://192.0.2.1/private/orders"
	bodies := []string{
		"<To>" + uri + "</To>", "net.msmq://192.0.2.1/private/order\x01s", wide(uri, binary.LittleEndian), "", "192.0.2.1/private/orders",
		wide(uri+"2", binary.BigEndian), "http://a.example/?to=" + uri, "://", "net.msmq://192.0.2.10/private/orders", ":",
	}
	if got := holdersOf(t, uri, bodies...); !slices.Equal(got, []int{0, 2, 5, 6}) {
		t.Errorf("got %v", got)
	}
}

// Archives hold these bytes. With other rules for an entry, a search of them would miss messages.
func TestTheStoredFormStaysAsItIs(t *testing.T) {
	var b Builder
	b.Add([]byte("a://!~'\"b c://d<e f://g> h://i\x7f j://k l://"+strings.Repeat("m", 200)), 0)
	b.Add([]byte(wide("n://k\u0161", binary.BigEndian)), 9)
	want := "\x06\x06://!~'\x01\x01\x04://d\x01\x01\x04://g\x01\x01\x04://i\x01\x01\x04://k\x02\x01\x02\x80\x01://" + strings.Repeat("m", 125) + "\x01\x01"
	if got := string(b.Encode()); got != want {
		t.Errorf("got %q", got)
	}
}

func TestKey(t *testing.T) {
	for pattern, want := range map[string]string{
		"at 2192.0.2.1:80": "192.0.2.1", "192.0.2.": "192.0.2.", "192.0.2": "", "1.2.3456.7": "", "a:/b": "", "://": "://", "net.msmq://hôte/q": "://h", `"http://a" or http://bc d`: "://bc",
		"://" + strings.Repeat("x", 200): "://" + strings.Repeat("x", 125),
	} {
		if got := Key(pattern); got != want {
			t.Errorf("%q: got %q, want %q", pattern, got, want)
		}
	}
}

func TestTooManyURIsMakeNoIndex(t *testing.T) {
	var repeated, distinct Builder
	repeated.Add(bytes.Repeat([]byte("://"), 1<<20), 0)
	for i := range 4000 {
		distinct.Add(fmt.Appendf(nil, "https://shop.example/orders/%d", i), 0)
	}
	if repeated.Encode() != nil || distinct.Encode() != nil {
		t.Error("an index was made")
	}
}

func FuzzABodyIsNeverRuledOutForWhatItHolds(f *testing.F) {
	f.Add("x", "net.msmq://a/b", "c")
	f.Add("://1", "92.0.2.1", "7.3")
	f.Add(":", "://é://"+strings.Repeat("a", 130), "\x00")
	f.Add("://"+strings.Repeat("a", 120), "://b", "")
	f.Fuzz(func(t *testing.T, before, pattern, after string) {
		if Key(pattern) == "" || !utf8.ValidString(pattern) || len(before+pattern+after) > 500 {
			t.Skip()
		}
		got := holdersOf(t, pattern, before+pattern+after, before+wide(pattern, binary.LittleEndian)+after, before+wide(pattern, binary.BigEndian)+after)
		if len(got) != 3 {
			t.Errorf("only %v hold it", got)
		}
	})
}

func FuzzHolders(f *testing.F) {
	var b Builder
	b.Add([]byte("a://b c://d"), 9)
	f.Add(b.Encode(), uint8(10))
	f.Fuzz(func(t *testing.T, index []byte, count uint8) {
		holders, _ := Holders(index, int(count), func([]byte) bool { return true })
		if len(holders) > 0 && slices.Max(holders) >= int(count) {
			t.Errorf("%v of %d groups", holders, count)
		}
	})
}
