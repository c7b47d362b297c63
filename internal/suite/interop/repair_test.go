//go:build interop

package interop

import (
	"encoding/base64"
	"fmt"
	"html"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
)

type repairedMessage struct {
	Label           string
	Body, Extension []byte
}

// repair runs the rewrite command, and returns the messages that it wrote.
func repair(t *testing.T, input string, code int, flags ...string) []repairedMessage {
	t.Helper()
	archive := filepath.Join(t.TempDir(), "out.mqa")
	runMQRescue(t, append([]string{"rewrite", input, "-o", archive}, flags...)...).expect(t, code)
	return wcfJSONLines[repairedMessage](t, runMQRescue(t, "export", archive).expect(t, 0).stdout)
}

func TestAnApplicationReadsRepairedOrders(t *testing.T) {
	application := filepath.Join("testdata", "Application.cs")
	input := runUnderMono(t, application, "write")
	formats := strings.Count(string(wcfRead(t, input)), "\n")
	const guid = "00112233-4455-6677-8899-aabbccddeeff"
	for _, note := range []string{"", "x", `<a b="c">&amp; 'd' \n ]]> é 東京 😀`, strings.Repeat("long ", 60) + "end"} {
		messages := repair(t, input, 0,
			"--set", "Currency=EUR", "--replace", "Callback=old.example=a-longer-name.example", "--set", "Note="+note,
			"--set", "Quantity=70000", "--set", "Total=-1234.56", "--set", "Paid=true", "--set", "Reference="+guid, "--set", "header:Tenant="+note+"!")
		lines := ""
		for _, m := range messages {
			lines += fmt.Sprintln(m.Label, base64.StdEncoding.EncodeToString(m.Body), base64.StdEncoding.EncodeToString(m.Extension))
		}
		read := runUnderMono(t, application, "read", writeTemporary(t, "messages.txt", lines))
		seen := slices.Collect(strings.Lines(string(wcfRead(t, read))))
		if len(seen) != formats || formats < 20 {
			t.Fatalf("the application read %d of %d orders", len(seen), formats)
		}
		// Refund shares its string with Currency, and was not named.
		want := "EUR|EUO|http://a-longer-name.example/paid?a=1&b=2|" + note + "|70000|-1234.56|True|" + guid + "|" + note + "!\n"
		for i, got := range seen {
			if got != want {
				t.Errorf("%s: the application sees\n%swant\n%s", messages[i].Label, got, want)
			}
		}
	}
}

// wcfRepairs gives a path, an element as .NET prints it, and a new value.
var wcfRepairs = [][3]string{
	{"Header/Action", "Action", "http://sales.example/IOrders/Place"},
	{"order/Note", "Note", strings.Repeat("é & <b> 😀 ", 20) + "end"},
	{"order/Total", "Total", "-1234.5"},
	{"order/Id", "Id", "00112233-4455-6677-8899-aabbccddeeff"},
	{"Submit/source", "source", "shared with To"},
	{"Submit/blob", "blob", "AQIDBA=="},
	{"Submit/short", "short", "-300"},
	{"Submit/double", "double", "0.125"},
	{"Submit/decimal", "decimal", "99.90"},
	{"Submit/dateTime", "dateTime", "2026-02-01T10:00:00"},
	{"Submit/duration", "duration", "P1DT2S"},
	{"Create/name", "name", "another name"},
}

func TestDotNetReadsRepairedWCFBodies(t *testing.T) {
	wcfEachSet(t, func(t *testing.T, cases []wcfCase) {
		cases = slices.DeleteFunc(cases, func(c wcfCase) bool { return strings.HasPrefix(c.before.Error, "not-wcf") })
		want, flags := wcfRepaired(cases)
		code := 0
		if len(want) < len(cases) {
			code = 3
		}
		var bodies [][]byte
		messages := repair(t, wcfInput(t, cases), code, flags...)
		for _, m := range messages {
			bodies = append(bodies, m.Body)
		}
		if len(messages) != len(want) {
			t.Errorf("%d bodies were written, want %d", len(messages), len(want))
		}
		for i, got := range wcfDecode(t, bodies) {
			if label := messages[i].Label; !reflect.DeepEqual(got, want[label]) {
				t.Errorf("%s:\n got %+v\nwant %+v", label, got, want[label])
			}
		}
	})
}

// wcfRepaired returns what .NET must read in each body that can be repaired, and the flags of the repairs that apply.
func wcfRepaired(cases []wcfCase) (want map[string]wcfDecoded, flags []string) {
	want = map[string]wcfDecoded{}
	for _, c := range cases {
		if c.Expect != "refuse" {
			c.before.Envelopes = slices.Clone(c.before.Envelopes)
			want[c.File] = c.before
		}
	}
	for _, r := range wcfRepairs {
		// A time in UTC stays one.
		element, applies := regexp.MustCompile(`(<(?:\w+:)?`+r[1]+`(?: [^>]*)?>)(?:[-\d]+T[\d:.]+(Z)|[^<]*)`), false
		for _, decoded := range want {
			for i := range decoded.Envelopes {
				e := &decoded.Envelopes[i]
				applies = applies || element.MatchString(e.XML)
				e.XML = element.ReplaceAllString(e.XML, "${1}"+html.EscapeString(r[2])+"${2}")
				if r[0] == "Header/Action" && e.Action != "" {
					e.Action = r[2]
				}
			}
		}
		if applies {
			flags = append(flags, "--set", r[0]+"="+r[2])
		}
	}
	return want, flags
}
