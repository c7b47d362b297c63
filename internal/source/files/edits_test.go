package files

import (
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/mqrescue/mqrescue/dump"
)

// identities reads text as an input is read, and names each distinct identity by a letter, starting with those of known.
func identities(known []dump.Message, text string) (letters string, findings []dump.Finding, damage error) {
	names := map[dump.Identity]string{}
	name := func(m dump.Message) string {
		if names[m.Identity()] == "" {
			names[m.Identity()] = string(rune('a' + len(names)))
		}
		return names[m.Identity()]
	}
	for _, m := range known {
		name(m)
	}
	var reader JSONReader
	for m, err := range dump.Messages(dump.Blocks("in", reader.Messages("in", strings.NewReader(text)))) {
		damage = errors.Join(damage, err)
		if err == nil {
			letters += name(m)
		}
	}
	return letters, reader.Findings(), damage
}

func TestAnEditedRecordIsTheSameMessageAndACopyIsNot(t *testing.T) {
	for _, id := range []string{"", "m1"} {
		original := []dump.Message{{ID: id, Label: "one", Destination: "old", Body: []byte("x")}}
		line := written(t, original)
		edit := func(old, replacement string) string { return strings.Replace(line, old, replacement, 1) }
		two, three := edit(`"one"`, `"two"`), edit(`"eA=="`, `"eQ=="`)
		for _, c := range []struct {
			text, want       string
			finding, damaged bool
		}{
			{text: line + line, want: "aa"},
			{text: three + three, want: "aa"},
			{text: line + edit(`"old"`, `"new"`), want: "aa"},
			{text: line + strings.Replace(edit(`"id":"m1",`, ""), "{", `{"id":"m2",`, 1), want: "ab"},
			{text: line + two + three, want: "abc", finding: true},
			{text: two + three, want: "ab", finding: true},
			{text: two + line, want: "aa", damaged: true},
			{text: edit(`"fingerprint":"`, `"fingerprint":"x`), damaged: true},
			{text: edit(`"fingerprint"`, `"note":1,"fingerprint"`), want: "a"},
		} {
			got, findings, damage := identities(original, c.text)
			if got != c.want || (findings != nil) != c.finding || (damage != nil) != c.damaged {
				t.Errorf("%sgot %q, want %q; %v, %v", c.text, got, c.want, findings, damage)
			}
		}
	}
}

func TestAnUnchangedRecordNeedsNoFingerprint(t *testing.T) {
	messages, _ := readAll(strings.NewReader(written(t, []dump.Message{{ID: "m1", Body: []byte("x")}})))
	if !messages[0].Origin.Fingerprint.IsZero() {
		t.Error("it would take room in an archive")
	}
}

func TestAnEditOfADerivedKeyIsReported(t *testing.T) {
	body, err := os.ReadFile("../../body/wcf/testdata/bodies/02-plain.bin")
	if err != nil {
		t.Fatal(err)
	}
	line := written(t, []dump.Message{{Body: body}})
	if messages, errs := readAll(strings.NewReader(line)); len(messages) != 1 || errs != nil {
		t.Fatalf("unedited: %v", errs)
	}
	for _, key := range derivedKeys {
		messages, errs := readAll(strings.NewReader(strings.Replace(line, `"`+key+`":"`, `"`+key+`":"x`, 1)))
		if len(messages) != 1 || len(errs) != 1 || !strings.Contains(errs[0].Error(), fmt.Sprintf("%q is", key)) {
			t.Fatalf("%s: %d messages, %v", key, len(messages), errs)
		}
		if !strings.Contains(line, base64.StdEncoding.EncodeToString(messages[0].Body)) {
			t.Errorf("%s: the body changed", key)
		}
	}
}
