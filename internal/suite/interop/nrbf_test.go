//go:build interop

package interop

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mqrescue/mqrescue/internal/body/bodypath"
	"github.com/mqrescue/mqrescue/internal/body/dotnet"
	"github.com/mqrescue/mqrescue/internal/body/nrbf"
)

// runValues runs Values.cs as the assembly Shop, or as Store with its classes renamed.
func runValues(t *testing.T, assembly string, args ...string) string {
	t.Helper()
	program := filepath.Join(built.dir, assembly, assembly+".exe")
	if err := os.MkdirAll(filepath.Dir(program), 0o700); err != nil {
		t.Fatal(err)
	}
	build := exec.Command(needTool(t, "mcs"), "-r:System.Data", "-r:System.Numerics", "-out:"+program, filepath.Join("testdata", "Values.cs"))
	if assembly == "Store" {
		build.Args = append(build.Args, "-define:RENAMED")
	}
	buildOnce(t, program, build)
	return runCommand(t, exec.Command(needTool(t, "mono"), append([]string{program}, args...)...)).expect(t, 0).stdout
}

func writeTemporary(t *testing.T, name, text string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func bodiesByLabel(t *testing.T, records string) map[string][]byte {
	t.Helper()
	bodies := map[string][]byte{}
	for line := range strings.Lines(records) {
		var record struct {
			Label string
			Body  []byte
		}
		if err := json.Unmarshal([]byte(line), &record); err != nil {
			t.Fatal(err)
		}
		bodies[record.Label] = record.Body
	}
	return bodies
}

// loadUnderMono returns what the application sees in each body.
func loadUnderMono(t *testing.T, assembly string, bodies ...[]byte) []string {
	t.Helper()
	var lines string
	for _, body := range bodies {
		lines += base64.StdEncoding.EncodeToString(body) + "\n"
	}
	seen := strings.Split(strings.TrimSpace(runValues(t, assembly, "read", writeTemporary(t, "bodies.txt", lines))), "\n")
	if len(seen) != len(bodies) {
		t.Fatalf("%d lines for %d bodies", len(seen), len(bodies))
	}
	return seen
}

func TestDotNetValues(t *testing.T) {
	checkExtracted(t, writeTemporary(t, "values.jsonl", runValues(t, "Shop", "write")), "m_value", "Labels/contents/k", "Version")
}

func TestMonoReadsRepairedObjects(t *testing.T) {
	originals := bodiesByLabel(t, runValues(t, "Shop", "write"))
	long := strings.Repeat("ü", 100)
	// What Mono sees must differ from the original by just these replacements.
	cases := [][]string{
		{"order", "/Order/Currency=USD", "{ Currency=EUR", "{ Currency=USD"},
		{"order", "Refund=" + long, "Refund=EUR", "Refund=" + long},
		{"order", "Lines/Currency=USD", "; Currency=EUR", "; Currency=USD"},
		{"order", "Currency=", "Currency=EUR", "Currency="},
		{"order", "City=Bergen", "Oslo", "Bergen"},
		{"order", "Owner=night", "Owner=ops", "Owner=night"},
		{"order", "Shift=2", "Shift=1", "Shift=2"},
		{"order", "Status=2", "Status=Open", "Status=Held"},
		{"order", "Boxed=9000000000", "Boxed=5", "Boxed=9000000000"},
		{"order", "Total=-1234.5600", "Total=1.50", "Total=-1234.5600"},
		{"order", "Fee=10.25", "Fee=2", "Fee=10.25"},
		{"order", "Paid=true", "Paid=False", "Paid=True"},
		{"order", "Grade=€", "Grade=a", "Grade=€"},
		{"order", "Weight=1e3", "Weight=0.5", "Weight=1000"},
		{"order", "Wait=P1DT2S", "01:30:00", "1.00:00:02"},
		{"order", "Utc=2026-01-01T00:30:00+01:00", "Utc=2025-03-14T02:07", "Utc=2025-12-31T23:30"},
		{"order", "Due=2026-02-01", "Due=2025-03-15", "Due=2026-02-01"},
		{"order", "Zoned=2026-01-01T00:30:00+01:00", "2025-03-14T02:07:00.0000000-05:30", "2026-01-01T00:30:00.0000000+01:00"},
		{"order", "Reference=00112233-4455-6677-8899-aabbccddeeff", "8286d046-9740-a3e4-95cf-ff46699c73c4", "00112233-4455-6677-8899-aabbccddeeff"},
		{"order", "Schema=3.0.1", "Schema=1.2", "Schema=3.0.1"},
		{"order", "Callback=https://new.example/paid", "http://old.example/paid?id=1", "https://new.example/paid"},
		{"order", "Page=c", "Page=a/b", "Page=c"},
		{"order", "Blob=BAUGBw==", "[1 2 3]", "[4 5 6 7]"},
		{"order", "Word=a😀z", "Word=ab", "Word=a😀z"},
		{"order", "Log=much longer", "Log=ok", "Log=much longer"},
		{"sql", "Paid=true", "Paid=False", "Paid=True"},
		{"sql", "Count=-7", " Count=0", " Count=-7"},
		{"sql", "Price=99.125", "12.50", "99.125"},
		{"sql", "Amount=4294967.3", "-12345678901234567890123456.780", "4294967.300"},
		{"sql", "At=2026-02-01T10:00:00.003", "1899-12-31T23:59:59.997", "2026-02-01T10:00:00.003"},
		{"sql", "Name=Bo", "Ann", "Bo"},
		{"sql", "Id=00112233-4455-6677-8899-aabbccddeeff", "8286d046-9740-a3e4-95cf-ff46699c73c4", "00112233-4455-6677-8899-aabbccddeeff"},
		{"sql", "Stamp=AQ==", "SqlBinary(3)", "SqlBinary(1)"},
		{"maps", "Stock/b=20", "b:2]", "b:20]"},
		{"maps", "Query/last=x", "last:4", "last:x"},
		{"maps", "Web/Tenant=fabrikam", "contoso", "fabrikam"},
		{"maps", "Hybrid/Key=m", "[k:8]", "[m:8]"},
		{"maps", "Small/k=70", "k:7]", "k:70]"},
		{"data table", "Currency=CHF", "EUR", "CHF", "USD", "CHF"},
		{"data table", "Level=200", "False 3", "False 200"},
		{"data set", "Orders/Total=100.25", " 3.5 ", " 100.25 ", " 9 ", " 100.25 "},
		{"data set", "Paid=true", "False", "True"},
		{"time", ".=2026-02-01", "2025-03-15", "2026-02-01"},
	}
	var bodies [][]byte
	for _, c := range cases {
		path, text, _ := strings.Cut(c[1], "=")
		pattern, err := bodypath.Parse(path)
		if err != nil {
			t.Fatal(err)
		}
		edited, err := new(nrbf.Reader).Edit(originals[c[0]], bodypath.NewFocus([]bodypath.Pattern{pattern}), func(v bodypath.Value) ([]byte, bool) {
			return []byte(text), pattern.Matches(v.Path)
		})
		if err != nil {
			t.Fatalf("%s: %v", c[1], err)
		}
		bodies = append(bodies, originals[c[0]], edited)
	}
	seen := loadUnderMono(t, "Shop", bodies...)
	for i, c := range cases {
		before, after := seen[2*i], seen[2*i+1]
		if want := strings.NewReplacer(c[2:]...).Replace(before); after != want || after == before {
			t.Errorf("%s: Mono sees\n%s, want\n%s", c[1], after, want)
		}
	}
}

func TestMonoReadsRenamedTypes(t *testing.T) {
	originals := slices.Collect(maps.Values(bodiesByLabel(t, runValues(t, "Shop", "write"))))
	want := loadUnderMono(t, "Shop", originals...)
	for _, rules := range [][][2]string{
		{{"Shop", "Store"}, {"Shop.Entity", "Store.Record"}},
		{{"Shop, Shop", "Store, Store"}, {"Shop.Entity", "Store.Record"}}, // The types move, and their old library stays.
	} {
		var renames dotnet.Renames
		for _, rule := range rules {
			r, err := dotnet.ParseRename(rule[0], rule[1])
			if err != nil {
				t.Fatal(err)
			}
			renames = append(renames, r)
		}
		var bodies [][]byte
		for _, body := range originals {
			renamed, err := new(nrbf.Reader).RenameTypes(body, renames, func(_, _ string) {})
			if err != nil {
				t.Fatal(err)
			}
			bodies = append(bodies, renamed)
		}
		for i, got := range loadUnderMono(t, "Store", bodies...) {
			if got != strings.ReplaceAll(want[i], "Shop.", "Store.") || strings.HasPrefix(got, "failed") {
				t.Errorf("%s: Mono sees\n%s, and before it saw\n%s", rules, got, want[i])
			}
		}
	}
}

// frameworkValues holds, by the number of a stream, all its values. They follow from the expression that made it.
var frameworkValues = map[string]string{
	"018": "-9223372036854775808", "021": "18446744073709551615", "024": "-3.4028235E+38", "028": "-79228162514264337593543950335",
	"031": "true", "035": "你好", "229": "1", "232": "1", "244": "0", "246": "1990-11-23T00:00:00",
	"247": "1990-11-24T00:00:00 1990-11-25T00:00:00Z 1990-11-26T00:00:00", "248": "1990-11-23T03:30:00+00:30", "252": "P7D", "253": "1.2.3.4",
	"254": "0cacaa4d-c6bd-420a-b660-2f557337ca89", "256": "", "258": "1 test 2 another test", "267": "42 84",
	"269": "https://dot.net/", "270": "https://dot.net/articles/info.html", "274": "start", "285": "p1 v1",
	"286": "", "287": "1abc114a-7568-40bf-845d-5f00b6889679", "288": "aad872f5-82bb-4989-af0f-bee5de636fd7", "290": "", "291": "true",
	"293": "", "294": "255", "295": "", "296": "1900-05-04T00:00:01.82", "298": "2017-11-03T04:50:30", "299": "2017-11-03T04:50:30.1",
	"301": "", "302": "34.5", "303": "", "304": "256", "305": "", "306": "4096314", "307": "", "308": "3492867384596", "309": "", "310": "abc",
	"316": "", "317": "0", "318": "10324176", "319": "21542142465", "326": "abcde", "339": "1 2 3 4 5", "344": "5 7 9", "354": "a 1 b 2",
	"355": "", "360": "5 7 9", "365": "5 7 9", "372": "5 7 9", "381": "5 7 9", "392": "", "396": "5 7 9", "404": "5 7 9", "445": "", "448": "5 7 9",
	"453": "", "454": "", "455": "", "457": "", "459": "", "463": "5 7 9", "468": "", "471": "5 7 9", "480": "2 3", "506": "11111", "510": "key 5",
	"517": "1 1 1 2 2 2", "525": "34 52", "528": "key1 val1", "529": "asdf bdes Abd", "530": "key1 34 keyx s2 22 sample",
	"531": "key1 value1 keyx valuex", "537": "5d 32", "541": "1 2 3 4 5", "544": "1 test 2 another test", "545": "1 2",
}

func TestStreamsOfTheFramework(t *testing.T) {
	file := sharedPath(t, "bodies", "netfx.jsonl")
	records, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	var r nrbf.Reader
	unchecked := maps.Clone(frameworkValues)
	for label, body := range bodiesByLabel(t, string(records)) {
		var values []string
		err := r.Walk(body, &bodypath.Trail{Focus: new(bodypath.Focus), Visit: func(v bodypath.Value) bool {
			values = append(values, string(v.Text))
			return true
		}})
		if want, known := frameworkValues[label[:3]]; err != nil || known && strings.Join(values, " ") != want {
			t.Errorf("%s holds %q, want %q; %v", label, values, want, err)
		}
		delete(unchecked, label[:3])
		checkFrameworkRename(t, label, body)
	}
	if len(unchecked) > 0 {
		t.Errorf("no streams for %v", unchecked)
	}
	printed := runMQRescue(t, "show", "--body", file).expect(t, 0).stdout
	for _, unwanted := range []string{"undecodable", "_items", "_version:\n", "KeyValuePairs", "value__", "HashSize", "m_fNotNull", "DictionaryNode", "AbsoluteUri", "_ticks"} {
		if strings.Contains(printed, unwanted) {
			t.Errorf("show --body prints %s", unwanted)
		}
	}
}

func checkFrameworkRename(t *testing.T, label string, body []byte) {
	t.Helper()
	const tests = "System.Runtime.Serialization.Formatters.Tests"
	renamed := body
	for _, rule := range [][2]string{{tests, "Other"}, {"Other", tests}} {
		r, err := dotnet.ParseRename(rule[0], rule[1])
		if err == nil {
			renamed, err = new(nrbf.Reader).RenameTypes(renamed, dotnet.Renames{r}, func(_, _ string) {})
		}
		if err != nil || rule[0] == tests && bytes.Contains(renamed, []byte(tests+", Version")) {
			t.Errorf("%s is not renamed; %v", label, err)
		}
	}
	if !bytes.Equal(renamed, body) {
		t.Errorf("%s: undoing a rename gives other bytes", label)
	}
}
