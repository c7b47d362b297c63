package analyze

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mqrescue/mqrescue/dump"
)

// After an edit of addresses, the index keeps what it knew of a body's binary values and learns the new address.
func TestSearchFindsTheSameAfterAChangeOfAddress(t *testing.T) {
	queues := map[string]string{
		"q12345678": "12345678", "a%20b": "a b",
	}
	for queue, hidden := range queues {
		h := hider{rand.New(rand.NewPCG(18, 3))}
		messages, patterns := []dump.Message{h.padding(), {Body: []byte("http://other.example/")}}, []string{hidden}
		for len(messages) < 40 {
			if pattern, m := h.value(); bytes.Index(m.Body, []byte("\x0enet.msmq://h/q")) == 6 {
				messages, patterns = append(messages, m), append(patterns, pattern)
			}
		}
		via := "net.msmq://new.example/?" + queue
		readdress := func(_ int, m *dump.Message) (way int) {
			before, after, found := bytes.Cut(m.Body, []byte("\x0enet.msmq://h/q"))
			if !found {
				return 0
			}
			m.Body = slices.Concat(before, []byte{byte(len(via))}, []byte(via), after)
			return 1
		}
		path := filepath.Join(t.TempDir(), "b.mqa")
		w, err := dump.Create(path, dump.WriterOptions{Rewritten: true})
		if err != nil {
			t.Fatal(err)
		}
		for b, err := range openSearchable(t, searchableArchive(t, messages)).Blocks() {
			if err == nil {
				b, err = b.EditAlike(true, readdress)
			}
			if err != nil {
				t.Fatal(err)
			}
			if err := errors.Join(w.WriteBlock(b), w.Close()); err != nil {
				t.Fatal(err)
			}
		}
		for i := range messages {
			readdress(i, &messages[i])
		}
		archive := openSearchable(t, path)
		for _, pattern := range append(patterns, via) {
			got, _ := searchAll(t, archive.Blocks(), SearchOptions{Fields: []string{"body"}}, pattern)
			if want := decodeEverything(t, messages, pattern, false); len(want) == 0 || !slices.Equal(positionsOf(got), want) {
				t.Errorf("%s: %q was found in %v, and by decoding in %v", via, pattern, positionsOf(got), want)
			}
		}
	}
}
