package analyze

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/body/readable"
)

// An archive's index lets a search leave most bodies unprinted. Without the body field, it prints them all.
func TestSearchInAllFindsEveryWordThatIsPrinted(t *testing.T) {
	textEnvelope := func(payload string) dump.Message {
		return dump.Message{Body: []byte("\x00\x01\x00\x01\x04\x02\x0enet.msmq://h/q\x03\x03" +
			`<Envelope xmlns="http://www.w3.org/2003/05/soap-envelope"><Body>` + payload + `</Body></Envelope>`)}
	}
	word := regexp.MustCompile(`[\pL\d_.-]+`)
	for seed := range uint64(6) {
		h := hider{rand.New(rand.NewPCG(seed, 18))}
		messages := []dump.Message{
			textEnvelope("<a>Work<?i?>flow_7</a>"), textEnvelope("<a b='\"'>>\u202e</a>"), textEnvelope("<a>Kn<![CDATA[it]]>ted<!--Note--></a>"),
			textEnvelope("<Shipment>W&#x69;dget</Shipment>"),
		}
		for len(messages) < 20 {
			_, m := h.value()
			for _, m := range []dump.Message{m, h.binaryXML([]byte("\x9e\x06\x8c\x29\xab\xa6\x7c\x33")), h.binaryXML([]byte("\x8c\x39\x30\x7f\x01"))} {
				if strings.HasPrefix(string(m.Body), "\x00\x01\x00\x01") {
					messages = append(messages, m)
				}
			}
		}
		var patterns []string
		for _, m := range messages {
			var d readable.Decoder
			text, _ := d.Printed(d.Open(readable.Body{Data: m.Body}))
			for _, found := range word.FindAllString(string(text), 40) {
				runes := []rune(found)
				patterns = append(patterns, found, string(runes[h.IntN(len(runes)):]), string(runes[:1+h.IntN(len(runes))]))
			}
		}
		archive := openSearchable(t, searchableArchive(t, append(messages, h.padding())))
		slices.Sort(patterns)
		for _, pattern := range slices.Compact(patterns) {
			printed, _ := searchAll(t, archive.Blocks(), SearchOptions{Fields: []string{"xml"}}, pattern)
			all, _ := searchAll(t, archive.Blocks(), SearchOptions{Fields: []string{"body", "xml"}}, pattern)
			for _, position := range positionsOf(printed) {
				if !slices.Contains(positionsOf(all), position) {
					t.Fatalf("seed %d: %q is printed for %q, but was not found", seed, pattern, messages[position].Body)
				}
			}
		}
	}
}
