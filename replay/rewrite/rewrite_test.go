package rewrite

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/addrmap"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
)

const (
	oldQueue = `DIRECT=TCP:192.0.2.1\private$\orders`
	oldURI   = "net.msmq://192.0.2.1/private/orders"
	newQueue = `DIRECT=OS:new.example\private$\orders`
	newURI   = "net.msmq://new.example/private/orders"
	moveHost = "192.0.2.1=new.example"
)

func newRewriter(t testing.TB, fields string, texts ...string) *Rewriter {
	t.Helper()
	var rules []Rule
	for _, text := range texts {
		rule, err := addrmap.ParseRule(text)
		if err != nil {
			t.Fatal(err)
		}
		rules = append(rules, Rule(rule))
	}
	r, err := New(rules, Options{Fields: strings.Fields(fields)})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// textBody returns a singleton with a text envelope (MC-NMF 2.2.3).
func textBody(via, to, replyTo, payload string) []byte {
	b := binary.AppendUvarint([]byte{0, 1, 0, 1, 4, 2}, uint64(len(via)))
	return fmt.Appendf(b, "%s\x03\x03"+`<s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope" xmlns:a="http://www.w3.org/2005/08/addressing">`+
		`<s:Header><a:To>%s</a:To><a:ReplyTo><a:Address>%s</a:Address></a:ReplyTo></s:Header><s:Body>%s</s:Body></s:Envelope>`, via, to, replyTo, payload)
}

func oldMessage() dump.Message {
	return dump.Message{
		Destination: oldQueue, ResponseQueue: oldQueue, AdminQueue: `DIRECT=OS:other\admin`,
		Body:      textBody(oldURI, oldURI, oldURI, oldURI),
		Extension: []byte(`{"rbs2-return-address":"q@192.0.2.1"}`),
	}
}

type sample struct {
	File, Host, Expect string
	body               []byte
}

func samples(t testing.TB) []sample {
	t.Helper()
	const dir = "../../internal/body/wcf/testdata/bodies"
	cases, err := os.ReadFile(filepath.Join(dir, "cases.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	var all []sample
	for line := range bytes.Lines(cases) {
		var s sample
		if err := json.Unmarshal(line, &s); err != nil {
			t.Fatal(err)
		}
		if s.body, err = os.ReadFile(filepath.Join(dir, s.File)); err != nil {
			t.Fatal(err)
		}
		all = append(all, s)
	}
	return all
}

func traitsOf(m dump.Message) *dump.Traits {
	return dump.NewBlock("", 0, []dump.Message{m}).Rows()[0].Traits
}

func TestSampleBodies(t *testing.T) {
	statuses := map[string]Status{"rewrite": Rewritten, "unchanged": Unchanged, "refuse": Refused}
	for _, s := range samples(t) {
		for _, host := range []string{"h", "192.0.2.99", "2001:db8::1", "a-much-longer-name.corp.example"} {
			m, outcome := newRewriter(t, "", s.Host+"="+host).Message(dump.Message{Body: s.body})
			if outcome.Status != statuses[s.Expect] || bytes.Equal(m.Body, s.body) == (s.Expect == "rewrite") {
				t.Errorf("%s to %s: %+v", s.File, host, outcome)
			}
			for _, c := range outcome.Changes {
				if address.HostOf(c.New) != host || !slices.Contains(traitsOf(m).Addresses, dump.Address{Field: c.Field, Value: c.New}) {
					t.Errorf("%s to %s: the body does not show %v", s.File, host, c)
				}
			}
		}
	}
}

func TestOnlyTheChosenFieldsChange(t *testing.T) {
	want := oldMessage()
	want.KeepIdentity()
	want.Destination, want.Body = newQueue, textBody(newURI, newURI, oldURI, oldURI)
	input := oldMessage()
	got, outcome := newRewriter(t, "destination via to", moveHost).Message(input)
	left := []dump.Address{{Field: "response", Value: oldQueue}, {Field: "reply-to", Value: oldURI}, {Field: "header", Value: "q@192.0.2.1"}}
	if !reflect.DeepEqual(got, want) || !slices.Equal(outcome.left, left) || len(outcome.Changes) != 3 {
		t.Errorf("three fields: %+v, %+v", got, outcome)
	}

	want.ResponseQueue, want.Body = newQueue, textBody(newURI, newURI, newURI, oldURI)
	want.Extension = []byte(`{"rbs2-return-address":"q@new.example"}`)
	got, outcome = newRewriter(t, "all", moveHost).Message(input)
	if !reflect.DeepEqual(got, want) || outcome.left != nil || len(outcome.Unmapped) != 1 {
		t.Errorf("all fields: %+v, %+v", got, outcome)
	}
	if !reflect.DeepEqual(input, oldMessage()) {
		t.Error("the input was written to")
	}
}

func TestRefusedBodyStaysAndDestinationMoves(t *testing.T) {
	full := dump.Message{Destination: oldQueue, Body: textBody(oldURI, oldURI, "", "")}
	for step := msmq.MaxPacketSize / 2; step > 0; step /= 2 {
		longer := full
		if longer.Body = slices.Insert(slices.Clone(full.Body), len(full.Body)-22, bytes.Repeat([]byte("x"), step)...); !exceedsPacket(&longer) {
			full = longer
		}
	}
	for reason, m := range map[string]dump.Message{
		reasonTransportEncrypted: {Destination: oldQueue, Body: []byte("cipher"), MSMQ: &dump.MSMQ{Encrypted: true}},
		"the body is cut short":  {Destination: oldQueue, Body: oldMessage().Body[:20]},
		reasonTooLarge:           full,
	} {
		got, o := newRewriter(t, "", moveHost).Message(m)
		if o.Status != Refused || o.Reason != reason || !slices.Equal(o.Changes, []Change{{"destination", oldQueue, newQueue}}) ||
			got.Destination != newQueue || !bytes.Equal(got.Body, m.Body) || o.breaksSignature {
			t.Errorf("%s: %+v", reason, o)
		}
		if _, o := newRewriter(t, "", "elsewhere=new.example").Message(m); o.Status != Unchanged {
			t.Errorf("%s, under a rule for another host: %+v", reason, o)
		}
	}
}

func TestTransportSignatureIsDroppedAndCounted(t *testing.T) {
	sid, signature := []byte{1, 5}, []byte{7}
	for name, q := range map[string]dump.MSMQ{
		"one queue":      {SenderID: sid, Signature: signature, SignatureType: 1, Authenticated: true},
		"several queues": {SenderID: sid, MultiQueue: &dump.MSMQMultiQueue{Signature: signature}},
	} {
		input := dump.Message{Destination: oldQueue, Body: oldMessage().Body, MSMQ: &q}
		r := newRewriter(t, "", moveHost)
		m, o := r.Message(input)
		s := r.NewSummary()
		s.Add(o)
		if o.Status != Rewritten || s.SignaturesDropped != 1 || traitsOf(m).To != newURI || traitsOf(m).TransportSigned ||
			m.MSMQ.Authenticated || !m.MSMQ.SignatureDropped || !bytes.Equal(m.MSMQ.SenderID, sid) || !input.TransportSigned() {
			t.Errorf("%s: %+v, %+v", name, o, m.MSMQ)
		}
		if m, o = newRewriter(t, "", "elsewhere=x").Message(input); o.breaksSignature || !m.TransportSigned() {
			t.Errorf("%s: an unchanged message lost its signature", name)
		}
	}
}

func TestOnlySecuredBodiesAreCalledAcceptable(t *testing.T) {
	for _, sample := range samples(t) {
		r := newRewriter(t, "", sample.Host+"=x")
		for _, body := range [][]byte{sample.body, sample.body[:len(sample.body)/2]} {
			m := dump.Message{Body: body}
			_, o := r.Message(m)
			s := r.NewSummary()
			s.Add(o)
			text, traits := fmt.Sprint(s.Findings()), traitsOf(m)
			secured := o.Status == Refused && traits.Undecodable == "" && (traits.BodySigned || traits.Encrypted)
			if strings.Contains(text, "should accept") != secured || strings.Contains(text, "poison") != traits.Poison {
				t.Errorf("%s, %d bytes: %s", sample.File, len(body), text)
			}
		}
	}
}

func TestFieldBitsFollowTheNames(t *testing.T) {
	got := fmt.Sprint(transportFields.names(), wcfFields.names(), headerField.names(), len(everyField.names()) == len(fieldNames))
	if want := "[destination response admin dead-letter] [via to reply-to fault-to from] [header] true"; got != want {
		t.Error(got)
	}
}

func TestQueuesThatOnlyTheRarerPropertiesName(t *testing.T) {
	const deadLetters = `192.0.2.1\private$\dead`
	input := dump.Message{Destination: `DIRECT=OS:other\q`, MSMQ: &dump.MSMQ{
		DeadLetterQueue: deadLetters, MultiQueue: &dump.MSMQMultiQueue{Destinations: []string{oldQueue}, AdminQueues: []string{oldQueue}},
	}}
	m, o := newRewriter(t, "destination via to", moveHost).Message(input)
	left := []dump.Address{{Field: "dead-letter", Value: deadLetters}, {Field: "admin", Value: oldQueue}}
	if m.MSMQ.MultiQueue.Destinations[0] != newQueue || !slices.Equal(o.left, left) {
		t.Errorf("three fields: %+v", o)
	}
	m, o = newRewriter(t, "all", moveHost).Message(input)
	if m.MSMQ.DeadLetterQueue != `new.example\private$\dead` || m.MSMQ.MultiQueue.AdminQueues[0] != newQueue || len(o.Changes) != 3 {
		t.Errorf("all fields: %+v", o)
	}
}

func TestQueueThatAURICannotName(t *testing.T) {
	const public = "PUBLIC=0123abcd-4567-89ab-cdef-0123456789ab"
	m, o := newRewriter(t, "", oldQueue+"="+public).Message(oldMessage())
	if o.Status != Refused || m.Destination != public || !bytes.Equal(m.Body, oldMessage().Body) {
		t.Errorf("%s: %+v", m.Destination, o)
	}
}

func TestQueueListsFollowTheirField(t *testing.T) {
	lists := dump.MSMQMultiQueue{Destinations: []string{oldQueue, `DIRECT=OS:other\q`}, ResponseQueues: []string{oldQueue}}
	m, _ := newRewriter(t, "destination via to", moveHost).Message(dump.Message{Destination: oldQueue, MSMQ: &dump.MSMQ{MultiQueue: &lists}})
	if got := m.MSMQ.MultiQueue; got.Destinations[0] != newQueue || got.ResponseQueues[0] != oldQueue || lists.Destinations[0] != oldQueue {
		t.Errorf("got %+v, and the input holds %+v", got, lists)
	}
}

func TestJMSDestinationIsNotAnAddress(t *testing.T) {
	m, o := newRewriter(t, "", "orders=x").Message(dump.Message{Destination: "Server@Orders", JMS: &dump.JMS{}})
	if m.Destination != "Server@Orders" || o.Status != Unchanged {
		t.Errorf("%s: %+v", m.Destination, o)
	}
}

func TestUntouchedBlockIsPassedOn(t *testing.T) {
	block := dump.NewBlock("a", 0, []dump.Message{oldMessage()})
	if got, outcomes, err := newRewriter(t, "", "192.0.2.15=x").Block(block); got != block || len(outcomes) != 1 || err != nil {
		t.Errorf("got %p for %p, %v", got, block, err)
	}
}

func TestSummary(t *testing.T) {
	r := newRewriter(t, "destination via to", moveHost, "idle=x")
	s := r.NewSummary()
	cut := dump.Message{Destination: oldQueue, Body: oldMessage().Body[:20]}
	messages := []dump.Message{oldMessage(), oldMessage(), cut}
	const strangers = maxTableRows + 10
	for i := range strangers {
		messages = append(messages, dump.Message{Destination: fmt.Sprintf(`DIRECT=OS:host%d\q`, i)})
	}
	_, outcomes, err := r.Block(dump.NewBlock("a", 0, messages))
	if err != nil {
		t.Fatal(err)
	}
	for _, o := range outcomes {
		s.Add(o)
	}
	var codes []string
	for _, f := range s.Findings() {
		codes = append(codes, fmt.Sprint(f.Code, " ", f.Messages))
	}
	got := fmt.Sprint(s.Messages-strangers, s.Rewritten, s.Unchanged-strangers, s.Refused, s.Changes()[0], s.Refusals(), s.Unmapped()[0], s.UnusedRules()[0].Old, codes)
	want := `3 2 0 1 {{destination ` + oldQueue + " " + newQueue + `} 3} [{the body is cut short 1}] {{destination (not listed) } 10}idle[old-address-left 2 refused 1 poison 1 table-cut 10]`
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
