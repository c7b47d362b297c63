//go:build interop

package interop

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
)

// However a body spells its Via and To, searching for what .NET read there finds it.
func TestSearchFindsTheAddressesThatDotNetDecoded(t *testing.T) {
	expected, err := os.ReadFile(sharedPath(t, "wcf", "bodies", "expected.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	tried := 0
	for line := range strings.Lines(string(expected)) {
		var body struct {
			File, Via string
			Envelopes []struct{ To string }
		}
		if err := json.Unmarshal([]byte(line), &body); err != nil {
			t.Fatal(err)
		}
		if len(body.Envelopes) == 0 {
			continue
		}
		for field, address := range map[string]string{"via": body.Via, "to": strings.TrimSpace(body.Envelopes[0].To)} {
			if address == "" {
				continue
			}
			var found struct{ Results []struct{ Fields []string } }
			runMQRescue(t, "search", "--raw", "--format", "json", "-i", strings.ToUpper(address),
				sharedPath(t, "wcf", "bodies", body.File)).expect(t, 0).decode(t, &found)
			if len(found.Results) != 1 || !slices.Contains(found.Results[0].Fields, field) {
				t.Errorf("%s: %q was not found in %s: %+v", body.File, address, field, found)
			}
			tried++
		}
	}
	if tried < 70 {
		t.Errorf("only %d addresses were tried", tried)
	}
}
