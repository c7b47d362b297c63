package analyze

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/mqrescue/mqrescue/dump"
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
