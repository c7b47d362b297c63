package busheader

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"slices"
	"strings"
	"testing"
)

const massTransitExtension = `{"Content-Type":"application/vnd.masstransit+json"}`

func nServiceBusHeaders(pairs ...string) string {
	text := "<?xml version=\"1.0\"?>\r\n<ArrayOfHeaderInfo xmlns:xsi=\"http://www.w3.org/2001/XMLSchema-instance\">"
	for pair := range slices.Chunk(pairs, 2) {
		text += "\r\n  <HeaderInfo><Key>" + pair[0] + "</Key><Value>" + pair[1] + "</Value></HeaderInfo>"
	}
	return text + "\r\n</ArrayOfHeaderInfo>"
}

// In a case's body and extension, HOST stands for a host that must move and
// "old" for one that must stay.
var cases = []struct {
	name, body, extension string
	found                 []string
	refusal               error
}{
	{
		name: "NServiceBus with a mark, an illegal reference and trailing bytes",
		body: `{"message":{},"destinationAddress":"msmq://old/q"}`,
		extension: "\uFEFF" + nServiceBusHeaders(
			"CorrId", `x\0&#x0;&#x1B;`, "NServiceBus.OriginatingMachine", "old",
			"NServiceBus.ReplyToAddress", "r&amp;d@HOST", "NServiceBus.ExceptionInfo.StackTrace", "at q@old &lt;x&gt;",
			"NServiceBus.FailedQ", " <![CDATA[error@HOST]]>\n", "ServiceControl.RetryTo", "no-host",
			"NServiceBus.Timeout.RouteExpiredTimeoutTo", "t@other") + "\x00\xff<junk",
		found: []string{"r&d@old", "error@old", "t@other"},
	},
	{
		name: "NServiceBus with the value first, and with none",
		extension: `<ArrayOfHeaderInfo><HeaderInfo><Value>a@HOST</Value><Key>NServiceBus.FailedQ</Key></HeaderInfo>` +
			`<HeaderInfo><Value>b@old</Value><Key>Other</Key></HeaderInfo><HeaderInfo><Key>ServiceControl.RetryTo</Key><Value/></HeaderInfo></ArrayOfHeaderInfo>`,
		found: []string{"a@old"},
	},
	{
		name:      "NServiceBus cut short",
		extension: strings.TrimSuffix(nServiceBusHeaders("NServiceBus.FailedQ", "a@old"), "Info>"),
		found:     []string{"a@old"}, refusal: errNServiceBus,
	},
	{
		name: "Rebus",
		extension: "\uFEFF" + `{ "rbs2-msg-id": "q@old", "rbs2-return-address" : "k\u00f6ln\ud83d\ude00@HOST", "n": [1, {"rbs2-source-queue": "n@old"}],` +
			`"rbs2-itinerary":"a@HOST; b@other;local;c@HOST","rbs2-travelogue":"t@old","rbs2-sender-address":null,"x":"\\"}` + "\x00",
		found: []string{"köln😀@old", "a@old", "b@other", "c@old"},
	},
	{
		name:      "Rebus 0.x in UTF-7",
		extension: "+AHsAIg-rebus-return-address+ACI-:+ACI-k+APY-ln+AEA-HOST+ACI-,+ACI-rebus-audit-source-queue+ACI-:+ACI-q+AEA-old+ACIAfQ-",
		found:     []string{"köln@old"},
	},
	{name: "Rebus cut short", extension: `{"rbs2-source-queue":"a@old","rbs2-ret`, found: []string{"a@old"}, refusal: errRebus},
	{
		name: "MassTransit JSON", extension: massTransitExtension,
		body: `{"destinationAddress":"msmq:\/\/HOST\/q?tx=false\u0026r=1","message":{"sourceAddress":"msmq://old/p","s":"}\""},` +
			`"SourceAddress":"msmq://HOST/s","faultAddress":"rabbitmq://old/f"}`,
		found: []string{"msmq://old/q?tx=false&r=1", "msmq://old/s"},
	},
	{
		name: "MassTransit XML without an extension",
		body: `<envelope><headers /><destinationAddress>msmq://HOST/q?tx=false&amp;r=1</destinationAddress>` +
			`<message><responseAddress>msmq://old/p</responseAddress></message></envelope>`,
		found: []string{"msmq://old/q?tx=false&r=1"},
	},
	{name: "MassTransit cut short", body: `{"sourceAddress":"msmq://old/s","message":{"a"`, found: []string{"msmq://old/s"}, refusal: errMassTransit},
	{name: "MassTransit encrypted", extension: `{"Content-Type":"application/vnd.masstransit+aes"}`, body: "\x93\x01", refusal: errOpaque},
	{name: "JSON payload", body: `{"order":1,"destinationAddress":"msmq://old/q"}`},
	{name: "broken JSON payload", body: `{"message":"hello`},
	{name: "XML payload", body: `<order><message/><destinationAddress>msmq://old/q</destinationAddress></order>`},
	{name: "other extensions", extension: `<a>q@old</a>`, body: "q@old"},
	{name: "nothing"},
}

func withHost(text, host string) []byte { return []byte(strings.ReplaceAll(text, "HOST", host)) }

func moveOldTo(host string) func(string, []byte) []byte {
	return func(_ string, old []byte) []byte { return bytes.ReplaceAll(old, []byte("old"), []byte(host)) }
}

func TestFind(t *testing.T) {
	var f Finder
	for _, c := range cases {
		addresses, err := f.Find(withHost(c.body, "old"), withHost(c.extension, "old"))
		if !errors.Is(err, c.refusal) || !slices.EqualFunc(addresses, c.found, func(a []byte, b string) bool { return string(a) == b }) {
			t.Errorf("%s: found %q, %v; want %q, %v", c.name, addresses, err, c.found, c.refusal)
		}
	}
}

func TestSpliceChangesOnlyTheHost(t *testing.T) {
	var s Splicer
	for _, c := range cases {
		for _, host := range []string{"n", "new", "old.example", "192.0.2.7"} {
			body, extension, err := s.Splice(withHost(c.body, "old"), withHost(c.extension, "old"), moveOldTo(host))
			want := func(text string) []byte {
				if !strings.Contains(text, "HOST") {
					return nil
				}
				return withHost(text, host)
			}
			if !errors.Is(err, c.refusal) || !bytes.Equal(body, want(c.body)) || !bytes.Equal(extension, want(c.extension)) {
				t.Errorf("%s to %s: got\n%s\n%s\n%v", c.name, host, body, extension, err)
			}
		}
	}
}

func TestSpliceEscapesTheNewAddress(t *testing.T) {
	const address = `a"b\c<&]]>@host`
	move := func(string, []byte) []byte { return []byte(address) }
	_, extension, err := new(Splicer).Splice(nil, []byte(`{"rbs2-source-queue":"q@old"}`), move)
	var headers map[string]string
	if err != nil || json.Unmarshal(extension, &headers) != nil || headers["rbs2-source-queue"] != address {
		t.Errorf("JSON: %s, %v", extension, err)
	}
	for _, old := range []string{"q@old", "<![CDATA[q@old]]>"} {
		_, extension, err = new(Splicer).Splice(nil, []byte(nServiceBusHeaders("NServiceBus.FailedQ", old)), move)
		var array struct {
			Value string `xml:"HeaderInfo>Value"`
		}
		if err != nil || xml.Unmarshal(extension, &array) != nil || array.Value != address {
			t.Errorf("XML: %s, %v", extension, err)
		}
	}
}

func TestSpliceRefusesAnAddressThatWouldSplitAList(t *testing.T) {
	_, _, err := new(Splicer).Splice(nil, []byte(`{"rbs2-itinerary":"q@old"}`), moveOldTo("a;b@c"))
	if !errors.Is(err, errNotReproduced) {
		t.Errorf("got %v", err)
	}
}

func TestTooManyAddresses(t *testing.T) {
	_, err := new(Finder).Find(nil, []byte(`{"rbs2-itinerary":"`+strings.Repeat("q@h;", maxAddresses+1)+`"}`))
	if !errors.Is(err, errRebus) {
		t.Errorf("got %v", err)
	}
}

func TestFindDoesNotAllocate(t *testing.T) {
	var f Finder
	for _, c := range cases {
		body, extension := withHost(c.body, "old"), withHost(c.extension, "old")
		if n := testing.AllocsPerRun(5, func() { _, _ = f.Find(body, extension) }); n != 0 && !isUTF7Object(extension) {
			t.Errorf("%s: %v allocations", c.name, n)
		}
	}
}

func FuzzSplice(f *testing.F) {
	for _, c := range cases {
		f.Add(withHost(c.body, "old"), withHost(c.extension, "old"))
	}
	f.Fuzz(func(t *testing.T, body, extension []byte) {
		lengthen := func(_ string, old []byte) []byte { return append(bytes.Clone(old), ".x"...) }
		newBody, newExtension, err := new(Splicer).Splice(body, extension, lengthen)
		if errors.Is(err, errNotReproduced) {
			t.Fatal(err)
		}
		if newBody != nil && json.Valid(body) && !json.Valid(newBody) || newExtension != nil && json.Valid(extension) && !json.Valid(newExtension) {
			t.Fatalf("no longer JSON: %q %q", newBody, newExtension)
		}
	})
}
