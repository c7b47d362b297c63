package compare

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/body/wcf"
)

func diffInput(messages ...dump.Message) iter.Seq2[*dump.Block, error] {
	return func(yield func(*dump.Block, error) bool) { yield(dump.NewBlock("input", 0, messages), nil) }
}

func diffListing[T Message | Change | Value](t *testing.T, listing iter.Seq2[T, error]) (all []T) {
	t.Helper()
	for item, err := range listing {
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, item)
	}
	return all
}

// diffText gives the counts, then each difference with the numbers of its messages and its fields.
func diffText(t *testing.T, a, b []dump.Message, ignore ...string) string {
	t.Helper()
	c, err := Diff(diffInput(a...), diffInput(b...), Options{Ignore: ignore})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	text := fmt.Sprintf("same %d, by content %d, addresses only %d;", c.Same, c.ByContent, c.AddressesOnly)
	for _, m := range diffListing(t, c.OnlyInA()) {
		text += fmt.Sprint(" A", m.Number)
	}
	for _, m := range diffListing(t, c.OnlyInB()) {
		text += fmt.Sprint(" B", m.Number)
	}
	for _, d := range diffListing(t, c.Changes()) {
		text += fmt.Sprint(" A", d.A.Number, "B", d.B.Number)
		for _, f := range d.Fields {
			text += ":" + f.Name
		}
	}
	return text
}

func TestDiffPairsMessages(t *testing.T) {
	// Each message is ID/BODY/LABEL.
	parse := func(list string) (messages []dump.Message) {
		for text := range strings.FieldsSeq(list) {
			parts := strings.Split(text+"//", "/")
			messages = append(messages, dump.Message{ID: parts[0], Body: []byte(parts[1]), Label: parts[2]})
		}
		return messages
	}
	for _, c := range [][3]string{
		{"1/x 2/y 3/z", "3/z 4/w 1/x", "same 2, by content 0, addresses only 0; A2 B2"},
		{"1/x 1/x 1/x", "1/x", "same 1, by content 0, addresses only 0; A2 A3"},
		{"1/x 1/y", "1/y 1/z", "same 1, by content 0, addresses only 0; A1B2:body"},
		{"1/x 2/x", "8/x 2/x 9/x", "same 2, by content 1, addresses only 0; B3"},
		{"1/x 2/y", "1/y 2/x", "same 0, by content 0, addresses only 0; A1B1:body A2B2:body"},
		{"/x /y", "/y /z", "same 1, by content 0, addresses only 0; A1 B2"},
		{"1/x/a", "2/x/b", "same 0, by content 0, addresses only 0; A1 B1"},
		{"1/x/a", "/x/1.bin", "same 0, by content 1, addresses only 0; A1B1:id:label"},
		{"", "1/x", "same 0, by content 0, addresses only 0; B1"},
	} {
		if got := diffText(t, parse(c[0]), parse(c[1])); got != c[2] {
			t.Errorf("%s against %s: got %s", c[0], c[1], got)
		}
	}
}

func TestDiffNamesEachField(t *testing.T) {
	a := []dump.Message{{ID: "1", MSMQ: &dump.MSMQ{Hops: 1}, Origin: dump.Origin{File: "a"}, Acknowledged: dump.AckSeen}}
	b := []dump.Message{{
		ID: "1", Label: "l", Destination: "d", ResponseQueue: "r", AdminQueue: "a", Sent: time.Unix(1, 0), Expires: time.Unix(2, 0),
		Priority: 1, Recoverable: true, Transactional: true, CorrelationID: "c", AppSpecific: 1, BodyType: 1, Class: 1, State: "paused",
		Extension: []byte{0}, Body: []byte{0},
		MSMQ: &dump.MSMQ{Journal: true, Transaction: &dump.MSMQTransaction{First: true, Number: 4}},
		JMS:  &dump.JMS{Type: "t", Properties: []dump.JMSValue{{Name: "p"}}},
	}}
	a[0].KeepIdentity()
	b[0].Origin = a[0].Origin
	want := "A1B1:admin_queue:app_specific:body:body_type:class:correlation_id:destination:expires:extension:jms.properties.p:jms.type:" +
		"label:msmq.journal:msmq.transaction.first:priority:recoverable:response_queue:sent:state:transactional"
	if got := diffText(t, a, b); !strings.HasSuffix(got, "; "+want) {
		t.Errorf("got %s", got)
	}
	if got := diffText(t, a, b, strings.Split(want, ":")[1:]...); got != "same 1, by content 0, addresses only 0;" {
		t.Errorf("with every field ignored: %s", got)
	}
}

func TestDiffFollowsARewriteWithoutIDs(t *testing.T) {
	body, err := os.ReadFile("../../body/wcf/testdata/bodies/02-plain.bin")
	if err != nil {
		t.Fatal(err)
	}
	moved, err := new(wcf.Splicer).Splice(body, func(string, []byte) []byte { return []byte("net.msmq://new.example/q") })
	if err != nil {
		t.Fatal(err)
	}
	if got := diffText(t, []dump.Message{{Body: body}}, []dump.Message{{Body: moved}}); got != "same 0, by content 0, addresses only 1; A1B1:body:to:via" {
		t.Error(got)
	}
	edited := []byte(strings.Replace(string(moved), "tempuri", "tempurx", 2))
	if got := diffText(t, []dump.Message{{ID: "1", Body: body}}, []dump.Message{{ID: "1", Body: edited}}); !strings.Contains(got, "addresses only 0") {
		t.Errorf("a changed payload passed for a change of address: %s", got)
	}
}

func TestOnlyAnAddressInALabelCountsAsOne(t *testing.T) {
	labelled := func(label string) []dump.Message { return []dump.Message{{ID: "1", Label: label}} }
	for other, want := range map[string]string{"x<FailedQ>q@new</FailedQ>": "addresses only 1", "y<FailedQ>q@old</FailedQ>": "addresses only 0"} {
		if got := diffText(t, labelled("x<FailedQ>q@old</FailedQ>"), labelled(other)); !strings.Contains(got, want) {
			t.Errorf("%s: %s", other, got)
		}
	}
}

func TestDiffAccountsForEveryMessage(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 7))
	generate := func() []dump.Message {
		messages := make([]dump.Message, random.IntN(30))
		for i := range messages {
			messages[i] = dump.Message{ID: strings.Repeat("i", random.IntN(9)), Body: make([]byte, random.IntN(9)), Priority: uint8(random.IntN(2))}
		}
		return messages
	}
	for range 200 {
		a, b := generate(), generate()
		c, err := Diff(diffInput(a...), diffInput(b...), Options{})
		if err != nil {
			t.Fatal(err)
		}
		listed := int64(len(diffListing(t, c.OnlyInA())) + len(diffListing(t, c.OnlyInB())) + len(diffListing(t, c.Changes())))
		if pairs := c.Same + c.Changed; pairs+c.OnlyA != int64(len(a)) || pairs+c.OnlyB != int64(len(b)) || listed != c.OnlyA+c.OnlyB+c.Changed {
			t.Fatalf("%d and %d messages, %d listed: %+v", len(a), len(b), listed, c)
		}
	}
}

func TestDiffListsWhatItKeptInAFile(t *testing.T) {
	a := make([]dump.Message, 6000) // with these labels, more than is held in memory
	for i := range a {
		a[i] = dump.Message{ID: fmt.Sprint(i), Label: fmt.Sprintf("%2000d", i)}
	}
	b := append([]dump.Message{{ID: "1", Label: a[1].Label, Priority: 1}}, a[2:5999]...)
	if got := diffText(t, a, b); got != "same 5997, by content 0, addresses only 0; A1 A6000 A2B1:priority" {
		t.Error(got)
	}
}

func TestDiffReadsItsFileInAnyOrder(t *testing.T) {
	a, b := make([]dump.Message, 6000), make([]dump.Message, 6000)
	for i, j := range rand.New(rand.NewPCG(1, 2)).Perm(len(a)) {
		a[i] = dump.Message{ID: fmt.Sprint(i), Label: fmt.Sprintf("a%*d", 1000+i%1000, i)}
		b[j] = dump.Message{ID: a[i].ID, Label: "b" + a[i].Label}
	}
	c, err := Diff(diffInput(a...), diffInput(b...), Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	changes := diffListing(t, c.Changes())
	if len(changes) != len(a) {
		t.Fatalf("%d changes", len(changes))
	}
	for i, d := range changes {
		if want := (Field{"label", a[i].Label, "b" + a[i].Label}); len(d.Fields) != 1 || d.Fields[0] != want {
			t.Fatalf("message %d: %+v", i, d.Fields)
		}
	}
}

func TestDiffComparesAlgorithmsOnlyWhereUsed(t *testing.T) {
	for want, m := range map[string]dump.MSMQ{
		"same 1, by content 0, addresses only 0;": {},
		"A1B1:msmq.hash_algorithm":                {Signature: []byte{1}},
		"A1B1:msmq.encryption_algorithm":          {Encrypted: true},
	} {
		onWire := m
		onWire.HashAlgorithm, onWire.EncryptionAlgorithm = 0x8004, 0x6801
		if got := diffText(t, []dump.Message{{ID: "1", MSMQ: &onWire}}, []dump.Message{{ID: "1", MSMQ: &m}}); !strings.HasSuffix(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestDiffGoesOnAfterDamageOnlyIfAsked(t *testing.T) {
	damaged := func(yield func(*dump.Block, error) bool) {
		_ = yield(nil, &dump.DamageError{Err: errors.New("cut")}) && yield(dump.NewBlock("a", 5, []dump.Message{{ID: "1"}}), nil)
	}
	if _, err := Diff(damaged, diffInput(), Options{}); !dump.IsDamage(err) {
		t.Errorf("got %v", err)
	}
	reported := 0
	c, err := Diff(damaged, diffInput(), Options{OnDamage: func(error) { reported++ }})
	if err != nil || reported != 1 || c.OnlyA != 1 {
		t.Errorf("%+v, %v, %d reported", c, err, reported)
	}
}

func TestDiffPairsByIdentity(t *testing.T) {
	clone := func(body string, sent int64) dump.Message {
		return dump.Message{ID: "1", Body: []byte(body), Sent: time.Unix(sent, 0)}
	}
	if got := diffText(t, []dump.Message{clone("x", 1)}, []dump.Message{clone("y", 2)}); !strings.HasSuffix(got, "; A1 B1") {
		t.Errorf("the messages of cloned senders: %s", got)
	}
	before := []dump.Message{{Body: []byte("x")}, {Body: []byte("y")}}
	after := slices.Clone(before)
	for i := range after {
		after[i].KeepIdentity()
		after[i].Body = before[1-i].Body
	}
	if got := diffText(t, before, after); !strings.HasSuffix(got, "; A1B1:body A2B2:body") {
		t.Errorf("repaired messages without ids: %s", got)
	}
}

func TestHeldMessagesAreLeftOut(t *testing.T) {
	// Each message is ID/BODY.
	parse := func(list string) (messages []dump.Message) {
		for text := range strings.FieldsSeq(list) {
			id, body, _ := strings.Cut(text, "/")
			messages = append(messages, dump.Message{ID: id, Body: []byte(body)})
		}
		return messages
	}
	for _, c := range [][3]string{
		{"1/x 2/x 3/z", "2/x", "1/x 3/z"},
		{"1/x 2/x", "9/x", "2/x"},
		{"1/x 1/y", "1/y 1/z", "1/x"},
		{"1/x 1/x", "1/x", ""},
	} {
		held, err := FindPartners(diffInput(parse(c[0])...), diffInput(parse(c[1])...), nil)
		if err != nil {
			t.Fatal(err)
		}
		b := dump.NewBlock("", 0, parse(c[0]))
		err = held.LeaveOut(b)
		left, _ := b.Messages()
		if err != nil || fmt.Sprint(left) != fmt.Sprint(parse(c[2])) || int(held.LeftOut) != len(parse(c[0]))-len(left) {
			t.Errorf("%s except %s: %v, %v", c[0], c[1], left, err)
		}
	}
}

func TestValuesThatDiffer(t *testing.T) {
	for _, c := range [][3]string{
		{`{"a":[1,2],"b":"x"}`, `{"b":"x","a":[1,3,4]}`, "a:2>3 a:->4 unread 0"},
		{`<o><c>EUR</c><d>1</d></o>`, `<o><c>NOK</c></o>`, "o/c:EUR>NOK o/d:1>- unread 0"},
		{`{"s":"<c>1</c>"}`, `{"s":"<c>2</c>"}`, "s/c:1>2 unread 0"},
		{`{"a":1,"b":2}`, `{"a":1,`, "unread 1"},
	} {
		side := func(body string) iter.Seq2[*dump.Block, error] {
			return diffInput(dump.Message{ID: "1", Body: []byte(body)})
		}
		comparison, err := Diff(side(c[0]), side(c[1]), Options{Values: true})
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		for _, v := range diffListing(t, comparison.Values()) {
			got += fmt.Sprintf("%s:%s>%s ", v.Path, *cmp.Or(v.Old, new("-")), *cmp.Or(v.New, new("-")))
		}
		got += fmt.Sprint("unread ", comparison.Unread)
		if got != c[2] {
			t.Errorf("%s to %s: got %s", c[0], c[1], got)
		}
	}
}
