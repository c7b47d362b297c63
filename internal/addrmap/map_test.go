package addrmap

import (
	"fmt"
	"strings"
	"testing"
)

const guid = "0123abcd-4567-89ab-cdef-0123456789ab"

func build(t *testing.T, texts ...string) (*Map, error) {
	t.Helper()
	var rules []Rule
	for i, text := range texts {
		old, replacement, ok := Split(text)
		if !ok {
			t.Fatalf("%s was not split", text)
		}
		rules = append(rules, Rule{old, replacement, fmt.Sprint("line ", i+1)})
	}
	return New(rules)
}

func TestApply(t *testing.T) {
	m, err := build(t,
		"192.0.2.0/24=198.51.100.0/24",
		"192.0.2.64/27=203.0.113.32/27",
		"192.0.2.1=App", "192.0.2.1/32=app",
		"192.0.2.9=192.0.2.9",
		`DIRECT=TCP:192.0.2.1\private$\special=net.msmq://other/private/new%20name`,
		`192.0.2.1\private$\special;retry=192.0.2.1\private$\again`,
		"a=b", "b=a", "c=a",
		"[2001:db8::]/120=203.0.113.0/24",
		"machine=[2001:db8:1::1]",
		"PUBLIC="+guid+`=DIRECT=OS:d\q`,
		`DIRECT=OS:e\q=DIRECT=HTTPS://e/msmq/q`,
	)
	if err != nil {
		t.Fatal(err)
	}
	for old, want := range map[string]string{
		`DIRECT=TCP:192.0.2.15\q`:                      `DIRECT=TCP:198.51.100.15\q`,
		`DIRECT=TCP:192.0.2.95\q`:                      `DIRECT=TCP:203.0.113.63\q`,
		`DIRECT=TCP:192.0.2.1\q`:                       `DIRECT=OS:App\q`,
		`DIRECT=TCP:192.0.2.9\q`:                       `DIRECT=TCP:192.0.2.9\q`,
		`DIRECT=TCP:192.0.2.1\PRIVATE$\Special;poison`: `DIRECT=OS:other\PRIVATE$\new name;poison`,
		`DIRECT=TCP:192.0.2.1\private$\special;Retry`:  `DIRECT=TCP:192.0.2.1\private$\again`,
		"net.msmq://192.0.2.1/private/special/":        "net.msmq://other/private/new%20name/",
		"net.msmq://192.0.2.1/special":                 "net.msmq://app/special",
		`DIRECT=OS:A\q, DIRECT=OS:b\q,DIRECT=OS:c\q`:   `DIRECT=OS:b\q, DIRECT=OS:a\q,DIRECT=OS:a\q`,
		"msmq://[2001:DB8::0:ff]/q?tx=false":           "msmq://203.0.113.255/q?tx=false",
		"http://machine:81/svc":                        "http://[2001:db8:1::1]:81/svc",
		"FormatName:public=" + strings.ToUpper(guid):   `FormatName:DIRECT=OS:d\q`,
		`DIRECT=OS:e\q`:                                "DIRECT=HTTPS://e/msmq/q",
		"net.msmq://e/q":                               "net.msmq://e/q",
		"net.msmq://a.example/a":                       "net.msmq://a.example/a",
		"net.msmq://192.0.2.1.example/private/special": "net.msmq://192.0.2.1.example/private/special",
		"jms/a": "jms/a",
	} {
		if got := m.Apply(old); got.New != want || got.Err != nil {
			t.Errorf("%s: got %s, %v; want %s", old, got.New, got.Err, want)
		}
	}
	if got := m.Apply("q@192.0.2.9"); len(got.Rules) != 1 || m.Rules()[got.Rules[0]].Place != "line 5" {
		t.Errorf("a rule that keeps a host in place did not match: %+v", got)
	}
}

func TestApplyReportsWhatAFormCannotHold(t *testing.T) {
	m, err := build(t, `a\private$\q=b\public`, "233.252.0.1=name")
	if err != nil {
		t.Fatal(err)
	}
	for _, old := range []string{"q@a", "MULTICAST=233.252.0.1:80"} {
		if got := m.Apply(old); got.New != old || got.Err == nil {
			t.Errorf("%s: %+v", old, got)
		}
	}
}

func TestNewNamesEveryFault(t *testing.T) {
	faults := [][2]string{
		{"192.0.2.010=a", "ambiguous"},
		{`a\q=DIRECT=TCP:192.0.2.010\q`, "ambiguous"},
		{"192.0.2.0/24=198.51.100.0/25", "differ in size"},
		{"192.0.2.1/24=198.51.100.0/24", "could mean"},
		{"192.0.2.0/33=198.51.100.0/33", "write it like"},
		{"192.0.2.0/24=a", "maps a block of addresses to a host"},
		{`a=b\q`, "maps a host to a queue"},
		{"a=", "new address for \"a\" is missing"},
		{"a=b:1801", "no port"},
		{"192.0.2.1-20=a", "range"},
		{"a=192.0.2.1-192.0.2.9", "range"},
		{"a=0.0.0.0", "no address"},
		{"a=::", "no address"},
		{"a=255.255.255.0", "subnet mask"},
		{"0.0.0.255=a", "subnet mask"},
		{`a\q=0.0.0.0\q`, "is not a host"},
		{`a\q=b\x+y`, "does not allow"},
		{"http://a/x=http://b/x", "one queue"},
		{"FIRST=other", "conflicts with line 1"},
	}
	texts := []string{"first=second"}
	for _, f := range faults {
		texts = append(texts, f[0])
	}
	_, err := build(t, texts...)
	lines := strings.Split(fmt.Sprint(err), "\n")
	if len(lines) != len(faults) {
		t.Fatal(err)
	}
	for i, f := range faults {
		if !strings.HasPrefix(lines[i], fmt.Sprintf("line %d: ", i+2)) || !strings.Contains(lines[i], f[1]) {
			t.Errorf("%s: got %s", f[0], lines[i])
		}
	}
}

func TestSplit(t *testing.T) {
	for _, sides := range [][2]string{
		{`FormatName:DIRECT=OS:a\q`, `FormatName:DIRECT=OS:b\q`},
		{"msmq://a/q?tx=false", "msmq://b/q?tx=false"},
		{`DIRECT=OS:a\q`, "PUBLIC=" + guid},
		{"public", "private"},
	} {
		if old, replacement, _ := Split(sides[0] + "=" + sides[1]); [2]string{old, replacement} != sides {
			t.Errorf("%q: got %q and %q", sides, old, replacement)
		}
	}
	for _, text := range []string{"a", `DIRECT=OS:a\q`, "PUBLIC=" + guid} {
		if _, _, ok := Split(text); ok {
			t.Errorf("%s has no new side", text)
		}
	}
}

func FuzzRule(f *testing.F) {
	f.Add("192.0.2.0/24=2001:db8::/120", `DIRECT=TCP:192.0.2.1\q`)
	f.Add(`a\q;x=DIRECT=HTTP://b:1/msmq/private$/q`, "net.msmq://a/q;x")
	f.Fuzz(func(t *testing.T, rule, text string) {
		old, replacement, _ := Split(rule)
		m, err := New([]Rule{{Old: old, New: replacement}})
		if err != nil {
			return
		}
		if r := m.Apply(text); r.New != text && (len(r.Rules) == 0 || r.Err != nil) {
			t.Errorf("%q became %+v", text, r)
		}
	})
}
