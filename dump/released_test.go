package dump

import (
	"reflect"
	"testing"
)

// The first release wrote the archive. Each message's label says what is special about it.
func TestReleasedTraitsAreBroughtUpToDate(t *testing.T) {
	r, err := Open("testdata/released-traits.mqa")
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	type kinds struct{ body, transport, poison bool }
	want := map[string]kinds{
		"transport": {transport: true}, "xml": {body: true}, "both": {body: true, transport: true}, "not wcf": {transport: true},
		"cipher": {transport: true}, "cut": {transport: true, poison: true}, "lists": {transport: true},
	}
	seen := 0
	for b, err := range r.Blocks() {
		if err != nil {
			t.Fatal(err)
		}
		messages, err := b.Messages()
		if err != nil {
			t.Fatal(err)
		}
		for i, fresh := range deriveRows(messages) {
			got, label := b.Rows()[i].Traits, messages[i].Label
			seen++
			if !reflect.DeepEqual(got, fresh.Traits) || (kinds{got.BodySigned, got.TransportSigned, got.Poison}) != want[label] {
				t.Errorf("%s:\n got %+v\nwant %+v", label, got, fresh.Traits)
			}
		}
	}
	if seen != 12 {
		t.Errorf("%d messages", seen)
	}
}
