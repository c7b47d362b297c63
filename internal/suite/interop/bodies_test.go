//go:build interop

package interop

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// runUnderMono compiles a C# program, and returns the path of a file that holds what it printed.
func runUnderMono(t *testing.T, source string, args ...string) string {
	t.Helper()
	program := filepath.Join(built.dir, filepath.Base(source)+".exe")
	buildOnce(t, program, exec.Command(needTool(t, "mcs"), "-r:System.Runtime.Serialization", "-out:"+program, source))
	output := filepath.Join(t.TempDir(), "records.jsonl")
	printed := runCommand(t, exec.Command(needTool(t, "mono"), append([]string{program}, args...)...)).expect(t, 0).stdout
	if err := os.WriteFile(output, []byte(printed), 0o600); err != nil {
		t.Fatal(err)
	}
	return output
}

// spelledValues reads null, a value or an array of values as a list of texts.
type spelledValues []string

func (v *spelledValues) UnmarshalJSON(data []byte) (err error) {
	switch data[0] {
	case 'n':
	case '[':
		err = json.Unmarshal(data, (*[]string)(v))
	case '"':
		*v = []string{""}
		err = json.Unmarshal(data, &(*v)[0])
	default:
		*v = []string{string(data)}
	}
	return err
}

// checkExtracted compares what show extracts with each record's "expected" key, and returns those keys.
// The hidden paths are inside .NET's own classes, so naming one must be a slip.
func checkExtracted(t *testing.T, file string, hidden ...string) (expected []map[string]spelledValues) {
	t.Helper()
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	columns := map[string]string{}
	args := []string{"show", file, "--format", "json"}
	for line := range strings.Lines(string(text)) {
		var record struct{ Expected map[string]spelledValues }
		if err := json.Unmarshal([]byte(line), &record); err != nil {
			t.Fatal(err)
		}
		maps.DeleteFunc(record.Expected, func(path string, values spelledValues) bool { return len(values) == 0 && slices.Contains(hidden, path) })
		expected = append(expected, record.Expected)
		for path := range record.Expected {
			if columns[path] == "" {
				columns[path] = fmt.Sprint("c", len(columns))
				args = append(args, "--extract", columns[path]+"="+path)
			}
		}
	}
	for _, path := range hidden {
		runMQRescue(t, "show", file, "--extract", "v="+path).expect(t, 2)
	}
	var shown struct{ Listing []map[string]spelledValues }
	args = append(args, "--columns", "label,"+strings.Join(slices.Collect(maps.Values(columns)), ","))
	if err := json.Unmarshal([]byte(runMQRescue(t, args...).expect(t, 0).stdout), &shown); err != nil || len(shown.Listing) != len(expected) || len(expected) == 0 {
		t.Fatalf("%d rows for %d records: %v", len(shown.Listing), len(expected), err)
	}
	for i, row := range shown.Listing {
		for path, want := range expected[i] {
			if got := row[columns[path]]; !slices.Equal(got, want) {
				t.Errorf("record %d, %s: %s is %q, want %q", i+1, row["label"], path, got, want)
			}
		}
	}
	return expected
}

func TestOrdersOfOtherSeeds(t *testing.T) {
	for _, seed := range []string{"2", "77", "20250314"} {
		file := runUnderMono(t, sharedPath(t, "bodies", "Generate.cs"), seed, "210")
		orders := checkExtracted(t, file)
		for _, path := range []string{"OrderId", "Reference", "Name"} {
			// The first seven are one of each format.
			for _, order := range orders[:7] {
				want := 0
				for _, other := range orders {
					if other[path][0] == order[path][0] {
						want++
					}
				}
				if got := runMQRescue(t, "search", "--count", order[path][0], file).stdout; strings.TrimSpace(got) != fmt.Sprint(want) {
					t.Errorf("seed %s: search finds %s in %q messages, want %d", seed, order[path][0], got, want)
				}
			}
		}
	}
}

func TestBinaryFormatterShapes(t *testing.T) {
	file := runUnderMono(t, filepath.Join("testdata", "Shapes.cs"))
	checkExtracted(t, file, "HashSize", "Version", "Count", "_size", "_version", "Capacity")
	printed := runMQRescue(t, "show", "--body", file).expect(t, 0).stdout
	for _, unwanted := range []string{"undecodable", "k__BackingField", "_items", "_version", "KeyValuePairs", "value__", "HashSize"} {
		if strings.Contains(printed, unwanted) {
			t.Errorf("show --body prints %s", unwanted)
		}
	}
}
