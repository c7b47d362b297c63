package change

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/mqrescue/mqrescue/dump"
)

const here, there = `DIRECT=TCP:192.0.2.1\private$\orders`, `DIRECT=TCP:192.0.2.2\private$\orders`

func twoMessages() (first, second dump.Message) {
	first = dump.Message{ID: `0a1b2c3d-0000-4000-8000-000000000001\7`, Label: "first", Body: []byte("a"), Destination: here, Priority: 3}
	second = first
	second.Label, second.Destination = "second", there
	return first, second
}

func digestOf(messages ...dump.Message) *Digest { return DigestOf(messages) }

func TestCodesThatWereGivenOutStay(t *testing.T) {
	d := digestOf(twoMessages())
	// The release at dbb0945 printed the first three.
	for got, want := range map[string]string{
		d.earlierCode("", false):                                        "KZ3H-TF92-EHJ1",
		d.earlierCode(`192.0.2.9\private$\q`, false):                    "RQNG-2R1N-1C0B",
		d.earlierCode("", true):                                         "NH06-B40R-G6GV",
		d.Code(Terms{Hosts: d.Hosts(), Decisions: []string{"--renew"}}): "M1NR-K7C7-MSDQ",
	} {
		if got != want {
			t.Errorf("%s has become %s", want, got)
		}
	}
}

func TestCodeCoversContentQueuesHostsAndDecisions(t *testing.T) {
	first, second := twoMessages()
	terms := Terms{Hosts: []string{"192.0.2.1", "192.0.2.2"}, Decisions: []string{"--renew", "--sign"}}
	want := digestOf(first, second).Code(terms)
	for name, change := range map[string]func(*dump.Message){
		"id":                func(m *dump.Message) { m.ID += "0" },
		"body":              func(m *dump.Message) { m.Body = []byte("other") },
		"extension":         func(m *dump.Message) { m.Extension = []byte("x") },
		"label":             func(m *dump.Message) { m.Label += "x" },
		"correlation":       func(m *dump.Message) { m.CorrelationID = strings.Repeat("ab", 20) },
		"priority":          func(m *dump.Message) { m.Priority = 7 },
		"app specific":      func(m *dump.Message) { m.AppSpecific = 1 },
		"body type":         func(m *dump.Message) { m.BodyType = 8 },
		"destination":       func(m *dump.Message) { m.Destination += "2" },
		"response queue":    func(m *dump.Message) { m.ResponseQueue = there },
		"expiry":            func(m *dump.Message) { m.Expires = time.Unix(1e9, 0) },
		"kind":              func(m *dump.Message) { m.Transactional = true },
		"sender":            func(m *dump.Message) { m.MSMQ = &dump.MSMQ{SenderID: []byte("sid")} },
		"dead-letter queue": func(m *dump.Message) { m.MSMQ = &dump.MSMQ{DeadLetterQueue: there} },
	} {
		m := first
		change(&m)
		if digestOf(m, second).Code(terms) == want {
			t.Errorf("the %s does not count", name)
		}
	}
	withProperty := func(value string) string {
		return digestOf(dump.Message{JMS: &dump.JMS{Properties: []dump.JMSValue{{Name: "n", Value: value}}}}).Code(terms)
	}
	swappedFirst, swappedSecond, respelled := first, second, first
	swappedFirst.Destination, swappedSecond.Destination = there, here
	for i, other := range []string{
		digestOf(first).Code(terms),
		digestOf(first, first, first, second).Code(terms),
		digestOf(swappedFirst, swappedSecond).Code(terms),
		digestOf(first, second).Code(Terms{To: here, Hosts: terms.Hosts, Decisions: terms.Decisions}),
		digestOf(first, second).Code(Terms{Hosts: terms.Hosts[:1], Decisions: terms.Decisions}),
		digestOf(first, second).Code(Terms{Hosts: terms.Hosts, Decisions: terms.Decisions[:1]}),
	} {
		if other == want {
			t.Errorf("change %d keeps the code", i)
		}
	}
	if withProperty("a") == withProperty("b") {
		t.Error("a JMS property does not count")
	}
	respelled.Destination, respelled.Origin.File = "net.msmq://192.0.2.1/private/Orders", "elsewhere.jsonl"
	inParts := digestOf(second)
	inParts.Add(digestOf(respelled))
	if inParts.Code(Terms{Hosts: inParts.Hosts(), Decisions: []string{"--sign", "--renew"}}) != want {
		t.Error("the order or a spelling counts")
	}
}

func TestDecisionsAreReadOutOfACode(t *testing.T) {
	var possible []string
	for i := range 30 {
		possible = append(possible, fmt.Sprintf("--flag-%02d", i))
	}
	rapid.Check(t, func(t *rapid.T) {
		d := digestOf(dump.Message{Body: rapid.SliceOf(rapid.Byte()).Draw(t, "body"), Destination: here})
		taken := sortedSet(rapid.SliceOf(rapid.SampledFrom(possible)).Draw(t, "decisions"))
		code := d.Code(Terms{Hosts: d.Hosts(), Decisions: taken})
		if got, found := d.FindTerms(code, "", nil, possible); !found || !slices.Equal(got.Decisions, taken) {
			t.Fatalf("read %q, %t", got, found)
		}
		slip := spell(valueOf(code) ^ rapid.Uint64Range(1, 31).Draw(t, "slip")<<(digitBits*rapid.IntRange(0, codeLength-1).Draw(t, "place")))
		if _, found := d.FindTerms(slip, "", nil, possible); found {
			t.Fatalf("%s passes for %s", slip, code)
		}
	})
}

func save(t *testing.T, p *Plan, messages ...dump.Message) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "a.mqa")
	w, err := dump.Create(path, dump.WriterOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if p != nil {
		text, _ := json.Marshal(p)
		w.SetPlan(text)
	}
	if err := w.WriteBlock(dump.NewBlock("", 0, messages)); err != nil {
		t.Fatal(err)
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestOnlyItsCodeOpensAPlan(t *testing.T) {
	first, second := twoMessages()
	plan := Plan{Version: Version, Terms: Terms{Hosts: []string{"192.0.2.1"}}, Groups: []Group{
		{Course: Course{NewHost: "192.0.2.1", Wave: "10"}}, {Course: Course{NewHost: "192.0.2.2", Wave: "2", Left: Reason{Code: "not-covered"}}},
	}}
	plan.Code = digestOf(first, second).Code(plan.Terms)
	got, err := Open(t.Context(), save(t, &plan, first, second), strings.ToLower(plan.Code))
	if err != nil || !slices.Equal(got.Waves(), []string{"2", "10"}) {
		t.Fatalf("%+v, %v", got, err)
	}
	wider, strayed, newer := plan, plan, plan
	wider.Hosts, strayed.Groups, newer.Version = []string{"192.0.2.1", "192.0.2.2"}, []Group{{Course: Course{NewHost: "192.0.2.3"}}}, Version+1
	for path, want := range map[string]string{
		save(t, &plan, first):            "is not for",
		save(t, &wider, first, second):   "is not for",
		save(t, &strayed, first, second): "is not for",
		save(t, &newer, first, second):   "has version 2",
		save(t, nil, first, second):      "is not a saved change",
	} {
		if _, err := Open(t.Context(), path, plan.Code); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v, want %q", err, want)
		}
	}
}

func TestOrderFitsOnlyItsArchive(t *testing.T) {
	p, numbers := Plan{Groups: make([]Group, 3)}, slices.Repeat([]uint32{0, 2, 1}, 50_000)
	p.SetOrder(numbers)
	if got, err := p.GroupNumbers(150_000); err != nil || !slices.Equal(got, numbers) {
		t.Errorf("%d numbers, %v", len(got), err)
	}
	for _, messages := range []int64{0, 149_999, 150_001, 1 << 50} {
		if _, err := p.GroupNumbers(messages); err == nil {
			t.Errorf("it fits %d messages", messages)
		}
	}
}

func TestCodesAreReadAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string]string{"7k3m q9xd\u20132tpo\r\n": "7K3M-Q9XD-2TP0", "7K3M-Q?XD-2TP0": "", "7K3M-Q9XD": "", "": ""} {
		if code, err := ReadCode(typed); code != want || (err == nil) != (want != "") {
			t.Errorf("%q reads as %q", typed, code)
		}
	}
}

func FuzzReadCode(f *testing.F) {
	f.Add("7k3m-q9xd-2tpo")
	f.Fuzz(func(t *testing.T, typed string) {
		if code, err := ReadCode(typed); err == nil {
			if again, _ := ReadCode(code); again != code {
				t.Errorf("%q reads as %q, and that as %q", typed, code, again)
			}
		}
	})
}

func FuzzReadPlan(f *testing.F) {
	p := Plan{Version: Version, Groups: []Group{{Course: Course{Wave: "1"}}}}
	p.SetOrder([]uint32{0, 0})
	text, _ := json.Marshal(p)
	f.Add(text)
	f.Fuzz(func(t *testing.T, text []byte) {
		p, _ := Read("a.mqa", dump.Manifest{Plan: text})
		if p == nil {
			return
		}
		numbers, _ := p.GroupNumbers(2)
		for _, n := range numbers {
			if _, err := p.FindWave(p.Groups[n].Wave); err != nil && p.Groups[n].Wave == strings.TrimSpace(p.Groups[n].Wave) {
				t.Error(err)
			}
		}
	})
}
