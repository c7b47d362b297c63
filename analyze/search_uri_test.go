package analyze

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/archive/uriindex"
)

// uriMessages mention, now and then, an address that is not their own.
func uriMessages() []dump.Message {
	rng := rand.New(rand.NewPCG(9, 9))
	messages := make([]dump.Message, 3000)
	for i := range messages {
		filler := make([]byte, 600)
		for k := range filler {
			filler[k] = byte(rng.Uint32())
		}
		var mention string
		switch i {
		case 70, 2900:
			mention = "see net.msmq://Old.example/q now"
		case 1500:
			mention = strings.Join(strings.Split("net.msmq://wide.example/q", ""), "\x00") + "\x00"
		case 1000:
			mention = `net.msmq:\/\/escaped.example\/q`
		case 2000:
			mention = "net.msmq://to.example/q"
		}
		messages[i] = dump.Message{ID: fmt.Sprint(i), Body: fmt.Appendf(nil, "%x %s", filler, mention)}
		if mention == "" && i%2 == 0 {
			messages[i].Body = searchableWCF(string(messages[i].Body))
		}
	}
	return messages
}

func TestTheIndexChangesNoAnswerForAnIPAddress(t *testing.T) {
	ruledOut := 0
	seeds := uint64(12)
	if testing.Short() {
		seeds = 4
	}
	for seed := range seeds {
		h := hider{rand.New(rand.NewPCG(seed, 26))}
		messages, patterns := []dump.Message{h.padding()}, []string{"203.0.113.9"}
		// Some blocks have more addresses than the index lists.
		for range 10 + 20*(seed%4) {
			ip := fmt.Sprintf("%d.%d.%d.%d", h.IntN(1000), h.IntN(12), h.IntN(300), h.IntN(1000))
			text := []string{"", "1", "2.", "net.msmq://", "://12", `DIRECT=TCP:`}[h.IntN(6)] + ip + []string{"", "0", ".4.5", "/q"}[h.IntN(4)]
			m := h.text(text)
			m.Priority = uint8(h.IntN(8))
			messages, patterns = append(messages, m), append(patterns, ip, text, text[h.IntN(4):len(text)-h.IntN(4)])
		}
		before := slices.Clone(messages)
		for i := 1; i < len(before); i += 3 {
			before[i] = dump.Message{Label: "to be replaced", Body: []byte("198.51.100.1")}
		}
		for _, archive := range []*dump.Reader{openSearchable(t, searchableArchive(t, messages)), rewrittenArchive(t, before, messages)} {
			for _, pattern := range patterns {
				want := decodeEverything(t, messages, pattern, false)
				got, _ := searchAll(t, archive.Blocks(), SearchOptions{Fields: []string{"body"}}, pattern)
				if !slices.Equal(positionsOf(got), want) {
					t.Fatalf("seed %d: %q was found in %v, and by decoding in %v", seed, pattern, positionsOf(got), want)
				}
				// A count takes other shortcuts.
				counted, _ := searchAll(t, archive.Blocks(), SearchOptions{Fields: []string{"body"}, CountOnly: true}, pattern)
				if counted.Matched != len(want) {
					t.Fatalf("seed %d: %q was counted %d times, and by decoding found in %v", seed, pattern, counted.Matched, want)
				}
			}
			for b := range archive.Blocks() {
				if holders, known, _ := b.URIHolders(func(entry []byte) bool { return string(entry) == uriindex.OtherIPs }); known && len(holders) == 0 {
					ruledOut++
				}
			}
		}
	}
	if blocks := 2 * int(seeds); ruledOut < blocks/4 || ruledOut == blocks {
		t.Errorf("%d blocks of %d listed every address", ruledOut, blocks)
	}
}

func TestTheURIIndexChangesNoAnswer(t *testing.T) {
	messages := uriMessages()
	r, err := dump.Open(searchableArchive(t, messages))
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	for b, err := range r.Blocks() {
		if err != nil {
			t.Fatal(err)
		}
		if _, known, err := b.URIHolders(func([]byte) bool { return true }); !known {
			t.Fatalf("the block at %d has no index: %v", b.First(), err)
		}
	}
	for patterns, want := range map[string]int{
		"net.msmq://Old.example/q": 2, "net.msmq://old.example/q": 0, "see net.msmq://Old.example/q now": 2, "http://Old.example/q": 0,
		"net.msmq://wide.example/q": 1, "net.msmq://to.example/q": 1496, "net.msmq://via.example/q": 1495, "://www.w3.org/2005": 1495,
		"net.msmq://escaped.example/q":        1,
		"net.msmq://absent.example/q|://wide": 1, "net.msmq://absent.example/q|q now": 2,
	} {
		for _, o := range []SearchOptions{{}, {CountOnly: true}, {IgnoreCase: true}, {IgnoreCase: true, CountOnly: true}, {Fields: []string{"body"}, CountOnly: true}} {
			indexed, _ := searchAll(t, r.Blocks(), o, strings.Split(patterns, "|")...)
			plain, _ := searchAll(t, searchableBlock(messages...), o, strings.Split(patterns, "|")...)
			for i := range indexed.Matches {
				indexed.Matches[i].File = "test"
			}
			if !reflect.DeepEqual(indexed, plain) || !o.IgnoreCase && o.Fields == nil && plain.Matched != want {
				t.Errorf("%q with %+v: %d with the index, %d without, want %d", patterns, o, indexed.Matched, plain.Matched, want)
			}
		}
	}
}
