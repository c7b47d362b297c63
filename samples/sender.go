package samples

import (
	"crypto/sha512"
	"time"

	"github.com/mqrescue/mqrescue/dump"
)

// senderSID is S-1-5-21-1-2-3-1105, a made-up domain account.
const senderSID = "\x01\x05\x00\x00\x00\x00\x00\x05\x15\x00\x00\x00\x01\x00\x00\x00\x02\x00\x00\x00\x03\x00\x00\x00\x51\x04\x00\x00"

const (
	wcfLifetime   = 24 * time.Hour
	byteArrayBody = 0x1011 // VT_VECTOR | VT_UI1
	hashSHA256    = 0x800C // CALG_SHA_256
)

// wcfMessage has the properties that NetMsmqBinding gives a message by default
// (MsmqOutputMessage.cs in WCF's source). Its signature is not a real one.
func wcfMessage(host, queue, label string, c call) dump.Message {
	m := newMessage(host, queue, label)
	m.Transactional, m.Priority, m.BodyType = true, 0, byteArrayBody
	m.Body = binaryBody(uri(host, queue), uri(host, queue), c)
	lifetime, signature := uint32(wcfLifetime/time.Second), sha512.Sum512([]byte(label))
	m.MSMQ = &dump.MSMQ{
		TimeToReachQueue: &lifetime, TimeToBeReceived: &lifetime, DeadLetter: true,
		SenderID: []byte(senderSID), SenderIDType: 1, Signature: signature[:], HashAlgorithm: hashSHA256, DefaultProvider: true,
	}
	return m
}

// sentAt starts the life of a message.
func sentAt(m *dump.Message, t time.Time) {
	m.Sent = t
	if m.MSMQ != nil {
		m.Expires = t.Add(wcfLifetime)
	}
}
