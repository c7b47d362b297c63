package wcf

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// sample is a body that .NET wrote, with what .NET read from it.
type sample struct {
	File, Origin, Host, Expect string
	Via, Error                 string
	Envelopes                  []struct {
		To, Action, ReplyTo, FaultTo, From, XML string
		ToSigned                                bool
	}
	body []byte
}

func readTestdata(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", "bodies", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func loadSamples(t testing.TB) []sample {
	t.Helper()
	samples := make([]sample, 47)
	for _, name := range []string{"cases.jsonl", "expected.jsonl"} {
		lines := json.NewDecoder(bytes.NewReader(readTestdata(t, name)))
		for i := range samples {
			if err := lines.Decode(&samples[i]); err != nil {
				t.Fatal(err)
			}
		}
	}
	for i := range samples {
		samples[i].body = readTestdata(t, samples[i].File)
	}
	return samples
}

func (s sample) addresses() []string {
	all := []string{"via " + s.Via}
	for _, e := range s.Envelopes {
		for field, value := range map[string]string{FieldTo: e.To, FieldReplyTo: e.ReplyTo, FieldFaultTo: e.FaultTo, FieldFrom: e.From} {
			if value != "" {
				all = append(all, field+" "+strings.TrimSpace(value))
			}
		}
	}
	slices.Sort(all)
	return all
}

func addressesOf(s *Summary) []string {
	var all []string
	for _, a := range s.Addresses {
		all = append(all, a.Field+" "+string(a.Value))
	}
	slices.Sort(all)
	return all
}

// moveHost returns a callback that moves one host in the given fields.
func moveHost(from, to string, fields ...string) func(string, []byte) []byte {
	host := regexp.MustCompile(`(?i)//` + regexp.QuoteMeta(from) + `([:/])`)
	return func(field string, old []byte) []byte {
		if !slices.Contains(fields, field) {
			return nil
		}
		return host.ReplaceAll(old, []byte("//"+to+"$1"))
	}
}

func TestParseAgreesWithDotNet(t *testing.T) {
	var p Parser
	for _, s := range loadSamples(t) {
		got := p.Parse(s.body)
		if got.WCF != (s.Origin != "not-wcf") || (got.Undecodable != "") != (got.WCF && s.Error != "") {
			t.Errorf("%s: WCF %v, undecodable %q; .NET says %q", s.File, got.WCF, got.Undecodable, s.Error)
		}
		if s.Error != "" {
			continue
		}
		if want := s.addresses(); !slices.Equal(addressesOf(got), want) {
			t.Errorf("%s: addresses %q, want %q", s.File, addressesOf(got), want)
		}
		if string(got.Action) != s.Envelopes[0].Action || got.Signed != s.Envelopes[0].ToSigned {
			t.Errorf("%s: action %q, signed %v", s.File, got.Action, got.Signed)
		}
		if got.Encrypted != strings.Contains(s.File, "encrypted") {
			t.Errorf("%s: encrypted %v", s.File, got.Encrypted)
		}
	}
}

func TestSpliceOutcomes(t *testing.T) {
	var splicer Splicer
	for _, s := range loadSamples(t) {
		for _, host := range []string{"h", strings.Repeat("e", len(s.Host)), strings.Repeat("long.", 40) + "example"} {
			move := moveHost(s.Host, host, FieldVia, FieldTo)
			original := bytes.Clone(s.body)
			result, err := splicer.Splice(s.body, move)
			if (err != nil) != (s.Expect == "refuse") || (result != nil) != (s.Expect == "rewrite") {
				t.Fatalf("%s to %s: changed %v, error %v, want %s", s.File, host, result != nil, err, s.Expect)
			}
			if !bytes.Equal(s.body, original) {
				t.Fatalf("%s: the input was changed", s.File)
			}
			if result == nil {
				continue
			}
			want := s.addresses()
			for i, line := range want {
				field, _, _ := strings.Cut(line, " ")
				if moved := move(field, []byte(line)); moved != nil {
					want[i] = string(moved)
				}
			}
			slices.Sort(want)
			if got := addressesOf(new(Parser).Parse(result)); !slices.Equal(got, want) {
				t.Errorf("%s: addresses %q, want %q", s.File, got, want)
			}
		}
	}
}
