package nrbf

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mqrescue/mqrescue/internal/body/bodypath"
)

// sample is a record that Mono's BinaryFormatter wrote, with the values that went in.
type sample struct {
	Label    string
	Body     []byte
	Expected map[string][]string
}

func loadSamples(t testing.TB) (samples []sample) {
	t.Helper()
	for _, file := range []string{"testdata/shapes.jsonl", "testdata/values.jsonl"} {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(text)) {
			var s sample
			if err := json.Unmarshal([]byte(line), &s); err != nil {
				t.Fatal(err)
			}
			samples = append(samples, s)
		}
	}
	return samples
}

func loadSample(t testing.TB, label string) []byte {
	t.Helper()
	samples := loadSamples(t)
	return samples[slices.IndexFunc(samples, func(s sample) bool { return s.Label == label })].Body
}

func parse(t testing.TB, paths ...string) (patterns []bodypath.Pattern) {
	t.Helper()
	for _, path := range paths {
		pattern, err := bodypath.Parse(path)
		if err != nil {
			t.Fatal(err)
		}
		patterns = append(patterns, pattern)
	}
	return patterns
}

func walkAll(r *Reader, stream []byte, focus *bodypath.Focus, visit func(bodypath.Value)) error {
	return r.Walk(stream, &bodypath.Trail{Focus: focus, Visit: func(v bodypath.Value) bool { visit(v); return true }})
}

func TestPathsGiveTheValuesThatWentIn(t *testing.T) {
	var r Reader
	for _, s := range loadSamples(t) {
		if s.Label == "string" { // Its values are those of the XML inside, which is not this package's to read.
			continue
		}
		for path, want := range s.Expected {
			pattern, err := bodypath.Parse(path)
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			met := map[int64]bool{}
			err = walkAll(&r, s.Body, bodypath.NewFocus([]bodypath.Pattern{pattern}), func(v bodypath.Value) {
				if pattern.Matches(v.Path) && !met[v.Identity] {
					got, met[v.Identity] = append(got, string(v.Text)), true
				}
			})
			if err != nil || !slices.Equal(got, want) {
				t.Errorf("%s: %s is %q, want %q; %v", s.Label, path, got, want, err)
			}
		}
	}
}

func TestPrintShowsEachObjectOnce(t *testing.T) {
	want := map[string]string{
		"inheritance": "Shapes.Invoice\n  Number: I-1\n  Owner: base\n  secret: 7\n  Id: 9000000000",
		"shared":      "Shapes.Parcel\n  BillTo: Shapes.Address #3\n    City: Oslo\n  ShipTo: see #3\n  Tags: #4\n    - t1\n    - t2\n  SameTags: see #4",
		"hashtable":   "Shapes.Box\n  Content:\n    [home]: Shapes.Address\n      City: Oslo",
		"observable":  "Shapes.Box\n  Content:\n    - 1\n    - 2",
	}
	for _, s := range loadSamples(t) {
		got, err := new(Reader).Print(s.Body)
		if err != nil || want[s.Label] != "" && got != want[s.Label] {
			t.Errorf("%s: %v\n%s", s.Label, err, got)
		}
		delete(want, s.Label)
	}
	if len(want) > 0 {
		t.Errorf("no sample for %v", want)
	}
}

func TestACutStreamIsReportedAndInventsNothing(t *testing.T) {
	var r Reader
	for _, s := range loadSamples(t) {
		// The parts of a table, a GUID or a time that is cut short show as they are stored.
		hasParts := slices.Contains([]string{"primitives", "guid", "decimal", "order", "sql", "data table", "data set", "hosts", "time"}, s.Label)
		whole := map[string]bool{}
		_ = walkAll(&r, s.Body, nil, func(v bodypath.Value) { whole[string(v.Text)] = true })
		for size := headerSize; size < len(s.Body); size += 3 + len(s.Body)/500 {
			err := walkAll(&r, s.Body[:size], nil, func(v bodypath.Value) {
				if !whole[string(v.Text)] && !hasParts {
					t.Errorf("%s cut at %d: %s is %q", s.Label, size, v.Path, v.Text)
				}
			})
			if !errors.Is(err, errTruncated) {
				t.Fatalf("%s cut at %d: %v", s.Label, size, err)
			}
		}
	}
}

func word(n int) string { return string(binary.LittleEndian.AppendUint32(nil, uint32(n))) }

func stream(records ...string) []byte {
	return []byte("\x00" + word(1) + word(-1) + version + strings.Join(records, "") + "\x0b")
}

func TestWorkIsBounded(t *testing.T) {
	var chain, doubling []string
	for id := 1; id <= 2*maxDepth; id++ {
		chain = append(chain, "\x10"+word(id)+word(1)+"\x09"+word(id%(2*maxDepth)+1))
	}
	for id := 1; id <= 64; id++ {
		doubling = append(doubling, "\x10"+word(id)+word(2)+strings.Repeat("\x09"+word(id+1), 2))
	}
	long := "\x06" + word(2) + "\x80\x80\x04" + strings.Repeat("x", 1<<16)
	pattern, _ := bodypath.Parse("a/b")
	for name, c := range map[string]struct {
		stream []byte
		want   error
	}{
		"a long chain":           {stream(chain...), errTooDeep},
		"paths that double":      {stream(append(doubling, "\x06"+word(65)+"\x01x")...), nil},
		"a string used often":    {stream("\x10"+word(1)+word(2000), long, strings.Repeat("\x09"+word(2), 1999)), errTooLarge},
		"two billion nulls":      {stream("\x10" + word(1) + word(1<<31-1) + "\x0e" + word(1<<31-1)), nil},
		"two billion numbers":    {stream("\x0f" + word(1) + word(1<<31-1) + "\x09"), errTruncated},
		"two billion members":    {stream("\x04" + word(1) + "\x01C" + word(1<<31-1)), errTruncated},
		"members without types":  {stream("\x02" + word(1) + "\x01C" + word(1) + "\x01m"), errUntyped},
		"a reference to nothing": {stream("\x10" + word(1) + word(1) + "\x09" + word(9)), errMalformed},
		"padding":                {append(stream("\x06"+word(1)+"\x01x"), 0, 0), nil},
		"other bytes":            {append(stream("\x06"+word(1)+"\x01x"), 0, 1), errTrailing},
	} {
		if err := walkAll(new(Reader), c.stream, bodypath.NewFocus([]bodypath.Pattern{pattern}), func(bodypath.Value) {}); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func FuzzReader(f *testing.F) {
	for _, s := range loadSamples(f) {
		f.Add(s.Body)
	}
	pattern, _ := bodypath.Parse("Content/City")
	focus := bodypath.NewFocus([]bodypath.Pattern{pattern})
	inward := bodypath.NewFocus(parse(f, "Lines", "Content"))
	inward.Inward = true
	f.Fuzz(func(t *testing.T, data []byte) {
		var r Reader
		for _, f := range []*bodypath.Focus{nil, focus, inward} {
			_ = walkAll(&r, data, f, func(bodypath.Value) {})
		}
		if text, _ := r.Print(data); len(text) > maxWork/2 {
			t.Errorf("printed %d bytes", len(text))
		}
	})
}
