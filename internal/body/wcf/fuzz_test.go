package wcf

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mqrescue/mqrescue/internal/text/safetext"
)

func fuzzSeeds(t testing.TB) [][]byte {
	seeds := typicalBodies(2)
	seeds = append(seeds, binaryBody(oldURI, openAction+chars("a")+anonymousReplyTo+openTo+chars(oldURI),
		"\x40\x01p\x04\x01k\x98\x01v\x5f\x01n\x2e\x03nil\x86\x01\x5f\x01m\x09\x01c\x01u\x08\x00\x81\x01"))
	for _, s := range loadSamples(t) {
		seeds = append(seeds, s.body)
	}
	return seeds
}

// checkBody holds the parser and the splice to the printer.
func checkBody(t *testing.T, body []byte) {
	t.Helper()
	var p Parser
	err := p.parse(body)
	if !p.summary.WCF {
		return
	}
	// Render reads every record in full, where the parser skips.
	before, renderErr := Render(body)
	if err == nil && renderErr != nil && !errors.Is(renderErr, errRenderedSize) || renderErr == nil && (errors.Is(err, errBinaryXML) || errors.Is(err, errDictionary)) {
		t.Fatalf("%q: parsing gives %v, rendering %v", body, err, renderErr)
	}
	if text := strings.Join(before.Envelopes, ""); safetext.Lines(text) != text {
		t.Fatalf("%q: unsafe output %q", body, text)
	}
	checkSplice(t, body, before, err)
}

func checkSplice(t *testing.T, body []byte, before Rendering, parseErr error) {
	t.Helper()
	const mark = "-qzjx"
	result, err := new(Splicer).Splice(body, func(_ string, old []byte) []byte { return append(bytes.Clone(old), mark...) })
	if parseErr != nil && err == nil {
		t.Fatalf("%q: spliced although %v", body, parseErr)
	}
	if result == nil {
		return
	}
	after, err := Render(result)
	unmarked := func(r Rendering) string { return strings.ReplaceAll(strings.Join(r.Envelopes, "\n"), mark, "") }
	if err != nil || unmarked(after) != unmarked(before) {
		t.Fatalf("%q: the XML changed from\n%s\nto\n%s\n%v", body, unmarked(before), unmarked(after), err)
	}
}

func TestDamagedBodies(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, seed := range fuzzSeeds(t) {
		checkBody(t, seed)
		for range min(len(seed), 150) {
			body, at := bytes.Clone(seed), random.IntN(len(seed))
			body[at] = byte(random.Uint32())
			if random.IntN(4) == 0 {
				body = slices.Delete(body, at, at+1)
			}
			checkBody(t, body)
		}
	}
}

func TestEveryTruncationIsNoticed(t *testing.T) {
	var p Parser
	for _, seed := range fuzzSeeds(t) {
		if whole := p.Parse(seed); !whole.WCF || whole.Undecodable != "" {
			continue
		}
		// The line end after an MTOM package's last boundary is optional.
		for length := modeOffset; length < len(bytes.TrimSuffix(seed, []byte("\r\n"))); length++ {
			if got := p.Parse(seed[:length:length]); !got.WCF || got.Undecodable == "" {
				t.Fatalf("%q passes for whole", seed[:length])
			}
		}
	}
}

func FuzzBody(f *testing.F) {
	for _, seed := range fuzzSeeds(f) {
		f.Add(seed)
	}
	f.Fuzz(checkBody)
}
