package mqmessage

import (
	"reflect"
	"testing"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/msmq"
)

const guid = "557358d1-9150-9595-4997-b6e611ea26c6"

func overTheWire(t *testing.T, d *Decoder, m dump.Message) dump.Message {
	t.Helper()
	user, err := Packet(&m)
	if err != nil {
		t.Fatal(err)
	}
	b, err := user.Append(nil)
	var p msmq.Packet
	if err == nil {
		err = p.Decode(b)
	}
	if err != nil {
		t.Fatal(err)
	}
	return d.Message(&p.User)
}

func everyProperty() dump.MSMQ {
	return dump.MSMQ{
		TimeToReachQueue: new(uint32(60)), TimeToBeReceived: new(uint32(600)), RawLabel: []byte{'a', 0, 0, 0xD8},
		Acknowledge: 5, Journal: true, DeadLetter: true, Trace: true, ReportQueue: "PUBLIC=" + guid, Hops: 2,
		DestinationManager: guid, ConnectorType: guid,
		MultiQueue: &dump.MSMQMultiQueue{Destinations: []string{`DIRECT=OS:a\b`, "DL=" + guid}, Signature: []byte("m")},
		SenderID:   []byte("sid"), SenderIDType: 1, SenderCertificate: []byte("cert"), Signature: []byte("sig"), SignatureType: 1, Authenticated: true,
		HashAlgorithm: 0x800E, DefaultProvider: true, ProviderType: 24, ProviderName: "provider",
		Encrypted: true, PrivacyLevel: 5, EncryptionAlgorithm: 0x6610, EncryptionKey: []byte("key"),
		SOAPHeader: "<h/>", SOAPBody: "<b/>", Trailing: []byte("rest"),
	}
}

func TestEveryPropertySurvives(t *testing.T) {
	sent, properties := time.Unix(1_700_000_000, 0).UTC(), everyProperty()
	properties.Transaction = &dump.MSMQTransaction{ID: 5, First: true, SequenceID: 1 << 40, Number: 2, Previous: 1, FinalAck: true, Connector: guid}
	want := dump.Message{
		ID: guid + `\7`, Label: "a\uFFFD", Destination: `PRIVATE=` + guid + `\0000001f`, ResponseQueue: "PUBLIC=" + guid, AdminQueue: `DIRECT=OS:é\q`,
		Sent: sent, Expires: sent.Add(time.Minute), Recoverable: true, Transactional: true, CorrelationID: "00112233445566778899aabbccddeeff00112233",
		AppSpecific: 1, BodyType: 8, Class: 1, Extension: []byte("e"), Body: []byte("body"), MSMQ: &properties,
	}
	if got := overTheWire(t, new(Decoder), want); !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v %+v\nwant %+v %+v", got, got.MSMQ, want, want.MSMQ)
	}
}

// Sharing compares by hand, so each property is checked to tell two messages apart.
func TestOnlyEqualPropertiesAreShared(t *testing.T) {
	all := reflect.ValueOf(everyProperty())
	plain := dump.Message{Label: "a\uFFFD", Sent: time.Unix(1, 0), Expires: time.Unix(61, 0), MSMQ: &dump.MSMQ{SenderID: []byte("x")}}
	for i := range all.NumField() {
		changed, properties := plain, *plain.MSMQ
		reflect.ValueOf(&properties).Elem().Field(i).Set(all.Field(i))
		changed.MSMQ = &properties
		var d Decoder
		if first, second := overTheWire(t, &d, plain), overTheWire(t, &d, plain); first.MSMQ != second.MSMQ {
			t.Fatal("equal properties are not shared")
		}
		if got, want := overTheWire(t, &d, changed), overTheWire(t, new(Decoder), changed); !reflect.DeepEqual(got, want) {
			t.Errorf("%s was taken from the message before", all.Type().Field(i).Name)
		}
	}
}

func TestLifetimes(t *testing.T) {
	const never = msmq.Infinite
	for _, c := range []struct {
		expires        int64
		properties     *dump.MSMQ
		reach, receive uint32
	}{
		{200, nil, 50, 50},
		{120, nil, 0, 0},
		{200, &dump.MSMQ{TimeToReachQueue: new(uint32(100))}, 50, never},
		{200, &dump.MSMQ{TimeToBeReceived: new(uint32(100))}, never, 50},
		{200, &dump.MSMQ{TimeToReachQueue: new(uint32(100)), TimeToBeReceived: new(uint32(900))}, 50, 850},
		// A message that has arrived expires by its time to be received alone.
		{1000, &dump.MSMQ{TimeToReachQueue: new(uint32(10)), TimeToBeReceived: new(uint32(900))}, 850, 850},
		{1 << 40, nil, never - 1, never - 1},
	} {
		m := dump.Message{Sent: time.Unix(100, 0), Expires: time.Unix(c.expires, 0), MSMQ: c.properties}
		if reach, receive := Lifetimes(&m, time.Unix(150, 0)); reach != c.reach || receive != c.receive {
			t.Errorf("%+v: got %d and %d", c, reach, receive)
		}
	}
}
