package nrbf

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/mqrescue/mqrescue/internal/body/bodypath"
	"github.com/mqrescue/mqrescue/internal/body/dotnet"
)

func edit(t testing.TB, data []byte, path string, change func(old string) string) ([]byte, error) {
	t.Helper()
	patterns := parse(t, path)
	return new(Reader).Edit(data, bodypath.NewFocus(patterns), func(v bodypath.Value) ([]byte, bool) {
		return []byte(change(string(v.Text))), patterns[0].Matches(v.Path)
	})
}

func to(text string) func(string) string { return func(string) string { return text } }

// other returns a value of the same type, and is its own inverse.
func other(text string) string {
	digit := strings.LastIndexAny(text, "23456789")
	switch {
	case text == "true", text == "false":
		return map[string]string{"true": "false", "false": "true"}[text]
	case digit >= 0:
		return text[:digit] + string(text[digit]^1) + text[digit+1:]
	case text == "0", text == "1":
		return string(text[0] ^ 1)
	case strings.HasSuffix(text, "AAAA"):
		return strings.TrimSuffix(text, "AAAA")
	}
	return text + "AAAA"
}

type found struct {
	path     string
	text     string
	identity int64
}

func everyValue(t testing.TB, data []byte) (all []found) {
	t.Helper()
	if err := walkAll(new(Reader), data, nil, func(v bodypath.Value) { all = append(all, found{v.Path.String(), string(v.Text), v.Identity}) }); err != nil {
		t.Fatal(err)
	}
	return all
}

func objectsIn(data []byte) int {
	var r Reader
	r.index(data)
	return r.stored
}

func TestAnEditChangesOnlyWhatIsNamedAndCanBeUndone(t *testing.T) {
	var undone, split, refused int
	for _, s := range loadSamples(t) {
		for _, path := range everyPattern(t, s.Body) {
			edited, err := edit(t, s.Body, path, other)
			if errors.Is(err, errReadBack) || errors.Is(err, errLayout) {
				t.Errorf("%s, %s: %v", s.Label, path, err)
			}
			if err != nil {
				refused++
				continue
			}
			checkEdit(t, s.Label, path, s.Body, edited)
			// Log is a full StringBuilder, which keeps the capacity that it had to be given.
			if objectsIn(edited) > objectsIn(s.Body) || strings.HasSuffix(path, "Log") {
				split++
			} else if back, err := edit(t, edited, path, other); err != nil || !bytes.Equal(back, s.Body) {
				t.Errorf("%s, %s: undoing gives other bytes; %v", s.Label, path, err)
			} else {
				undone++
			}

		}
	}
	if undone < 5*refused || split == 0 {
		t.Errorf("%d edits were undone, %d split a string and %d were refused", undone, split, refused)
	}
}

// everyPattern returns each spelling of each value's path.
func everyPattern(t *testing.T, data []byte) (paths []string) {
	t.Helper()
	for _, v := range everyValue(t, data) {
		for i, path := range bodypath.Ends(v.path) {
			if i == 0 && path != "." {
				path = "/" + path
			}
			paths = append(paths, path)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(paths)))
}

func checkEdit(t *testing.T, label, path string, data, edited []byte) {
	t.Helper()
	pattern, named := parse(t, path)[0], map[int64]bool{}
	_ = walkAll(new(Reader), data, bodypath.NewFocus([]bodypath.Pattern{pattern}), func(v bodypath.Value) {
		named[v.Identity] = named[v.Identity] || pattern.Matches(v.Path)
	})
	before, after := everyValue(t, data), everyValue(t, edited)
	if len(before) != len(after) {
		t.Fatalf("%s, %s: %d values became %d", label, path, len(before), len(after))
	}
	for i, v := range before {
		if named[v.identity] {
			v.text = other(v.text)
		}
		if after[i].text != v.text {
			t.Errorf("%s, %s: %s is %q, want %q", label, path, v.path, after[i].text, v.text)
		}
	}
}

func TestEditsThatAreRefused(t *testing.T) {
	for _, c := range []struct {
		label, path, text string
		want              error
	}{
		{"order", "ShipTo/City", "Bergen", errShared},
		{"order", "City", "Bergen", nil},
		{"order", "/Order/Paid", "true", nil}, // Each line points back to the order.
		{"shared", "SameTags", "t", errShared},
		{"order", "Status", "Held", dotnet.ErrDoesNotFit},
		{"order", "Status", "32768", dotnet.ErrDoesNotFit},
		{"order", "Total", "1,5", dotnet.ErrDoesNotFit},
		{"order", "Grade", "ab", dotnet.ErrDoesNotFit},
		{"order", "Due", "2025-03-15T00:00:00Z", dotnet.ErrDoesNotFit},
		{"order", "Zoned", "2025-03-15T00:00:00", dotnet.ErrDoesNotFit},
		{"order", "Reference", "12", dotnet.ErrDoesNotFit},
		{"order", "Schema", "1.2.3.4.5", dotnet.ErrDoesNotFit},
		{"order", "Callback", "new.example/paid", dotnet.ErrDoesNotFit},
		{"order", "Page", "http://new.example/", dotnet.ErrDoesNotFit},
		{"order", "Blob", "no base64", dotnet.ErrDoesNotFit},
		{"order", "Refund", "\xff", dotnet.ErrDoesNotFit},
		{"order", "Big", "1", errComputed},
		{"sql", "Price", "1.00001", dotnet.ErrDoesNotFit},
		{"sql", "Amount", "1.0001", dotnet.ErrDoesNotFit},
		{"sql", "Amount", "123456789012345678901234567", dotnet.ErrDoesNotFit},
		{"sql", "At", "2025-03-15T00:00:00.001", dotnet.ErrDoesNotFit},
		{"sql", "At", "1752-12-31", dotnet.ErrDoesNotFit},
		{"maps", "Stock/Key", "b", errSameKeys},
		{"maps", "Flags", "X", errSameKeys},
		{"maps", "Sorted/Key", "z", errFixedKey},
		{"maps", "Labels/Key", "Z", errFixedKey},
		{"maps", "Keyed/Sku", "S2", errFixedKey},
		{"maps", "Keyed/Currency", "EUR", nil},
	} {
		if _, err := edit(t, loadSample(t, c.label), c.path, to(c.text)); !errors.Is(err, c.want) {
			t.Errorf("%s=%s: got %v, want %v", c.path, c.text, err, c.want)
		}
	}
	order := loadSample(t, "order")
	if _, err := edit(t, order[:len(order)-1], "Refund", to("USD")); !errors.Is(err, errTruncated) {
		t.Errorf("a cut stream: %v", err)
	}
}

func rename(t testing.TB, data []byte, rules ...string) ([]byte, error) {
	t.Helper()
	var renames dotnet.Renames
	for _, rule := range rules {
		from, to, _ := strings.Cut(rule, "=")
		r, err := dotnet.ParseRename(from, to)
		if err != nil {
			t.Fatal(err)
		}
		renames = append(renames, r)
	}
	return new(Reader).RenameTypes(data, renames, func(_, _ string) {})
}

func TestRenamingLeavesNoOldNameAndCanBeUndone(t *testing.T) {
	for _, label := range []string{"order", "maps", "data table", "data set"} {
		data := loadSample(t, label)
		renamed, err := rename(t, data, "Shop=Warehouse")
		if err != nil || bytes.Contains(renamed, []byte("Shop")) {
			t.Errorf("%s still holds the old name; %v", label, err)
		}
		if back, err := rename(t, renamed, "Warehouse=Shop"); err != nil || !bytes.Equal(back, data) {
			t.Errorf("%s: undoing gives other bytes; %v", label, err)
		}
		if same, err := rename(t, data, "Sho=X", "Shop.Lin=X", "Line=X", "Shop.Collection=Shop.X"); err != nil || !bytes.Equal(same, data) {
			t.Errorf("%s: a part of a name was renamed; %v", label, err)
		}
	}
}

func TestABaseClassIsRenamedOnlyIfItIsKnown(t *testing.T) {
	order := loadSample(t, "order")
	for _, rules := range [][]string{{"Shop.Entity=Shop.Record"}, {"Lib.Entity=Lib.Record", "Entity=Record"}} {
		if renamed, err := rename(t, order, rules...); err != nil || !bytes.Contains(renamed, []byte("Record+revision")) {
			t.Errorf("%s: %v", rules, err)
		}
	}
	if _, err := rename(t, order, "Lib.Entity=Lib.Record"); !errors.Is(err, errWhichBase) {
		t.Errorf("a base class from another namespace: %v", err)
	}
}

func FuzzEdit(f *testing.F) {
	for _, s := range loadSamples(f) {
		f.Add(s.Body, "Currency", "USD")
		f.Add(s.Body, "Content", "7")
	}
	f.Fuzz(func(t *testing.T, data []byte, path, text string) {
		if _, err := bodypath.Parse(path); err != nil {
			return
		}
		original := slices.Clone(data)
		edited, err := edit(t, data, path, to(text))
		if err == nil && new(Reader).Check(edited) != nil {
			t.Error("the edited stream cannot be read")
		}
		renamed, err := rename(t, data, "Shop.Entity=Shop.Record", "Shop.Line=Sales.Line, Sales", "Shapes=S")
		if err == nil && objectsIn(renamed) < objectsIn(data) {
			t.Error("the renamed stream has lost an object")
		}
		if !bytes.Equal(data, original) {
			t.Error("the input was changed")
		}
	})
}
