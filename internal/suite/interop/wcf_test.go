//go:build interop

package interop

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
)

// wcfDecoded is what .NET's readers make of a body.
type wcfDecoded struct {
	Error, Mode, Via, Encoding string
	KnownEncoding              *int
	Envelopes                  []wcfEnvelope
}

type wcfEnvelope struct {
	To, Action, ReplyTo, FaultTo, From, XML string
	ToSigned                                bool
}

// wcfCase is a body, the host to move away from, and whether rewrite is to change it, leave it or refuse it.
type wcfCase struct {
	File, Host, Expect string
	Body               []byte
	before             wcfDecoded
}

func wcfJSONLines[T any](t *testing.T, text string) []T {
	t.Helper()
	var all []T
	for decoder := json.NewDecoder(strings.NewReader(text)); decoder.More(); {
		var item T
		if err := decoder.Decode(&item); err != nil {
			t.Fatal(err)
		}
		all = append(all, item)
	}
	return all
}

func wcfRead(t *testing.T, path ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func wcfWrite(t *testing.T, path string, data []byte) string {
	t.Helper()
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func wcfDecode(t *testing.T, bodies [][]byte) []wcfDecoded {
	t.Helper()
	dir, args := t.TempDir(), []string{"decode"}
	for i, body := range bodies {
		args = append(args, wcfWrite(t, filepath.Join(dir, fmt.Sprint(i)), body))
	}
	decoded := wcfJSONLines[wcfDecoded](t, runOracle(t, args...))
	if len(decoded) != len(bodies) {
		t.Fatalf("the oracle answered %d of %d bodies", len(decoded), len(bodies))
	}
	return decoded
}

func wcfLoad(t *testing.T, dir string, cases []wcfCase) []wcfCase {
	t.Helper()
	if cases == nil {
		if cases = wcfJSONLines[wcfCase](t, string(wcfRead(t, dir, "cases.jsonl"))); len(cases) != 47 {
			t.Fatalf("%d cases in %s, want 47", len(cases), dir)
		}
	}
	var bodies [][]byte
	for i := range cases {
		cases[i].Body = wcfRead(t, dir, cases[i].File)
		bodies = append(bodies, cases[i].Body)
	}
	for i, decoded := range wcfDecode(t, bodies) {
		cases[i].before = decoded
	}
	return cases
}

// wcfEachSet runs test on the reference bodies, on others that .NET generates, and on CoreWCF's.
func wcfEachSet(t *testing.T, test func(*testing.T, []wcfCase)) {
	t.Run("reference", func(t *testing.T) { test(t, wcfLoad(t, sharedPath(t, "wcf", "bodies"), nil)) })
	for _, seed := range []string{"2", "7", "42", "20250314"} {
		t.Run("seed "+seed, func(t *testing.T) {
			dir := t.TempDir()
			runOracle(t, "generate", dir, seed)
			test(t, wcfLoad(t, dir, nil))
		})
	}
	t.Run("CoreWCF", func(t *testing.T) {
		test(t, wcfLoad(t, sharedPath(t, "wcf", "public"), []wcfCase{
			{File: "corewcf-msmqTestMessage.bin", Host: "localhost", Expect: "rewrite"},
			{File: "corewcf-msmqEmptyTestMessage.bin", Host: "localhost", Expect: "rewrite"},
		}))
	})
}

func wcfInput(t *testing.T, cases []wcfCase) string {
	t.Helper()
	var lines []byte
	for _, c := range cases {
		line, err := json.Marshal(struct {
			Label string `json:"label"`
			Body  []byte `json:"body"`
		}{c.File, c.Body})
		if err != nil {
			t.Fatal(err)
		}
		lines = append(append(lines, line...), '\n')
	}
	return wcfWrite(t, filepath.Join(t.TempDir(), "in.jsonl"), lines)
}

// wcfRewrite runs the rewrite command, checks its counts and exit code, and returns the bodies that it wrote.
func wcfRewrite(t *testing.T, cases []wcfCase, flags ...string) [][]byte {
	t.Helper()
	want := map[string]int{}
	for _, c := range cases {
		want[c.Expect]++
	}
	archive := filepath.Join(t.TempDir(), "out.mqa")
	var got struct{ Rewritten, Unchanged, Refused int }
	runMQRescue(t, append([]string{"rewrite", wcfInput(t, cases), "-o", archive, "--format", "json"}, flags...)...).
		expect(t, 3*min(want["refuse"], 1)).decode(t, &got)
	if got.Rewritten != want["rewrite"] || got.Unchanged != want["unchanged"] || got.Refused != want["refuse"] {
		t.Errorf("%q: got %+v, want %v", flags, got, want)
	}
	var bodies [][]byte
	for _, record := range wcfJSONLines[struct{ Body []byte }](t, runMQRescue(t, "export", archive).expect(t, 0).stdout) {
		bodies = append(bodies, record.Body)
	}
	if len(bodies) != len(cases) {
		t.Fatalf("%d of %d messages were written", len(bodies), len(cases))
	}
	return bodies
}

// wcfHeaderText finds the text of an addressing header in .NET's XML. Its
// attributes tell it from the decoys that the samples name alike.
func wcfHeaderText(name string) *regexp.Regexp {
	if name == "To" {
		return regexp.MustCompile(`<(?:a:)?To (?:s:mustUnderstand="1"|xmlns="http://www.w3.org/2005/08/addressing")[^>]*>[^<]*`)
	}
	return regexp.MustCompile(`<a:` + name + `><a:Address>[^<]*`)
}

// wcfMoved is what .NET must read once move has been applied to Via and the named headers, and to nothing else.
func wcfMoved(before wcfDecoded, move func(string) string, headers ...string) wcfDecoded {
	want := before
	want.Via, want.Envelopes = move(before.Via), nil
	for _, e := range before.Envelopes {
		for _, name := range headers {
			value := map[string]*string{"To": &e.To, "ReplyTo": &e.ReplyTo, "FaultTo": &e.FaultTo, "From": &e.From}[name]
			*value = move(*value)
			e.XML = wcfHeaderText(name).ReplaceAllStringFunc(e.XML, move)
		}
		want.Envelopes = append(want.Envelopes, e)
	}
	return want
}

func wcfCheck(t *testing.T, cases []wcfCase, flags []string, move func(string) string, headers ...string) {
	t.Helper()
	bodies := wcfRewrite(t, cases, flags...)
	for i, got := range wcfDecode(t, bodies) {
		c := cases[i]
		if bytes.Equal(bodies[i], c.Body) == (c.Expect == "rewrite") {
			t.Errorf("%s, %q: expected %s", c.File, flags, c.Expect)
		}
		if want := wcfMoved(c.before, move, headers...); c.Expect == "rewrite" && (got.Error != "" || !reflect.DeepEqual(got, want)) {
			t.Errorf("%s, %q:\n got %+v\nwant %+v", c.File, flags, got, want)
		}
	}
}

// wcfMoveHosts maps every case's host, in one run, to the host that newHost gives for it.
func wcfMoveHosts(cases []wcfCase, newHost func(old string, n int) string) (flags []string, move func(string) string) {
	moves := map[string]string{}
	for _, c := range cases {
		if moves[c.Host] == "" {
			moves[c.Host] = newHost(c.Host, len(moves))
			flags = append(flags, "--map", c.Host+"="+moves[c.Host])
		}
	}
	host := regexp.MustCompile(`net\.msmq://(\[[^]]*\]|[^/:]+)`)
	return flags, func(text string) string {
		return host.ReplaceAllStringFunc(text, func(start string) string {
			if moved := moves[strings.ToLower(strings.TrimPrefix(start, "net.msmq://"))]; moved != "" {
				return "net.msmq://" + moved
			}
			return start
		})
	}
}

func TestWCFHostMoves(t *testing.T) {
	wcfEachSet(t, func(t *testing.T, cases []wcfCase) {
		for name, newHost := range map[string]func(string, int) string{
			"shorter": func(_ string, n int) string { return fmt.Sprint("h", n) },
			"equal":   func(old string, n int) string { return fmt.Sprint(strings.Repeat("e", len(old)-1), n) },
			"longer":  func(_ string, n int) string { return fmt.Sprint(strings.Repeat("a-long-name.", 9), n, ".example") },
			"IPv6":    func(_ string, n int) string { return fmt.Sprintf("[2001:db8:ffff::%d]", n+1) },
		} {
			t.Run(name, func(t *testing.T) {
				flags, move := wcfMoveHosts(cases, newHost)
				wcfCheck(t, cases, flags, move, "To", "ReplyTo", "FaultTo", "From")
			})
		}
		t.Run("only Via and To", func(t *testing.T) {
			flags, move := wcfMoveHosts(cases, func(_ string, n int) string { return fmt.Sprintf("new%d.example", n) })
			wcfCheck(t, cases, append(flags, "--fields", "destination,via,to"), move, "To")
		})
	})
}

func TestWCFQueueMoves(t *testing.T) {
	wcfEachSet(t, func(t *testing.T, cases []wcfCase) {
		const moved = "net.msmq://mq.example/private/a-queue-with-another-name"
		old := cases[1].before.Via
		whole := regexp.MustCompile(regexp.QuoteMeta(old) + `(\s*)$`)
		move := func(text string) string { return whole.ReplaceAllString(text, moved+"$1") }
		for i, c := range cases {
			if c.Expect == "rewrite" && reflect.DeepEqual(wcfMoved(c.before, move, "To"), c.before) {
				cases[i].Expect = "unchanged"
			}
		}
		wcfCheck(t, cases, []string{"--map", old + "=" + moved}, move, "To")
	})
}

// wcfCheckRendering compares show's XML with .NET's, indentation aside.
func wcfCheckRendering(t *testing.T, cases []wcfCase) {
	var shown struct {
		Listing []struct {
			Via  string
			Form string `json:"body_form"`
			Body string `json:"decoded_body"`
		}
	}
	runMQRescue(t, "show", "--body", "--format", "json", wcfInput(t, cases)).expect(t, 0).decode(t, &shown)
	layout := regexp.MustCompile(`>\n\s*<`)
	for i, c := range cases {
		got, want := shown.Listing[i], ""
		for _, e := range c.before.Envelopes {
			want += e.XML
		}
		if (got.Form == "xml") != (c.before.Error == "") {
			t.Errorf("%s: shown as %s, and .NET says %q", c.File, got.Form, c.before.Error)
		} else if got.Form == "xml" && (layout.ReplaceAllString(got.Body, "><") != want || got.Via != c.before.Via) {
			t.Errorf("%s:\n got %s\nwant %s", c.File, got.Body, want)
		}
	}
}

func TestWCFRendering(t *testing.T) {
	wcfEachSet(t, wcfCheckRendering)
	t.Run("specifications", func(t *testing.T) {
		wcfCheckRendering(t, wcfLoad(t, sharedPath(t, "wcf", "public"),
			[]wcfCase{{File: "spec-nmf-session-as-simplex.bin"}, {File: "spec-nmfmb-preamble-only.bin"}}))
	})
}

func TestWCFSamplesAreWhatDotNetReads(t *testing.T) {
	records := wcfJSONLines[struct {
		Label, To string
		Body      []byte
	}](t, runMQRescue(t, "export", checkout+"/samples/incident.pcap", checkout+"/samples/backlog.jsonl").expect(t, 0).stdout)
	var bodies [][]byte
	for _, r := range records {
		bodies = append(bodies, r.Body)
	}
	framed := 0
	for i, got := range wcfDecode(t, bodies) {
		r := records[i]
		if r.To == "" && strings.HasPrefix(got.Error, "not-wcf") {
			continue
		}
		framed++
		if got.Error != "" || got.Envelopes[0].To != r.To || got.Envelopes[0].ToSigned != strings.Contains(r.Label, "signed") {
			t.Errorf("%s: %+v", r.Label, got)
		}
	}
	if framed != 96+18 {
		t.Errorf("%d WCF bodies", framed)
	}
}
