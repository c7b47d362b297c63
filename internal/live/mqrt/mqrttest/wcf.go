package mqrttest

import (
	"bytes"
	"fmt"
	"time"

	"github.com/mqrescue/mqrescue/internal/live/mqrt"
)

// UserSID is the account that calls the stand-in, and ClientSID the one that a WCF client ran as.
// They are S-1-5-21-1-2-3-1001 and S-1-5-21-1-2-3-1105.
const (
	UserSID   = domainSID + "\xe9\x03\x00\x00"
	ClientSID = domainSID + "\x51\x04\x00\x00"
	domainSID = "\x01\x05\x00\x00\x00\x00\x00\x05\x15\x00\x00\x00\x01\x00\x00\x00\x02\x00\x00\x00\x03\x00\x00\x00"
)

// DefaultWCF returns a message as NetMsmqBinding sends it with default settings (MsmqOutputMessage.cs
// in WCF's source): signed, with a SID, a day's life and dead-lettering. It was sent just now.
// Put it in a queue as it is, or send it in a transaction through either stand-in.
func DefaultWCF(body []byte) *mqrt.Message {
	const day, byteArray = 24 * 60 * 60, 0x1011
	m := &mqrt.Message{
		Body: body, BodyType: byteArray, Delivery: mqrt.DeliveryRecoverable, Journal: mqrt.JournalDeadLetter,
		SentTime: uint32(time.Now().Unix()), TimeToReachQueue: day, TimeToBeReceived: day,
		SenderIDType: mqrt.SenderSID, SenderID: []byte(ClientSID), AuthLevel: mqrt.AuthAlways, HashAlg: mqrt.HashSHA256,
		XactID: mqrt.ID{0xA1, 0xB2, 16: 1}, FirstInXact: 1, LastInXact: 1,
	}
	sign(m)
	return m
}

// WCFBody is framing with a Via, and a text envelope with a To. The URI must be shorter than 128 bytes.
func WCFBody(uri, content string) []byte {
	return fmt.Appendf(nil, "\x00\x01\x00\x01\x04\x02%c%s\x03\x03"+`<s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope">`+
		`<s:Header><To xmlns="http://www.w3.org/2005/08/addressing">%[2]s</To></s:Header><s:Body>%s</s:Body></s:Envelope>`, len(uri), uri, content)
}

// sign gives m filler in place of a signature and a certificate.
func sign(m *mqrt.Message) {
	m.Signature, m.SenderCert = bytes.Repeat([]byte{0x5A}, 128), bytes.Repeat([]byte{0x30}, 700)
}
