//go:build amd64 || arm64

package mqrt

import (
	"bytes"
	"cmp"

	"golang.org/x/sys/windows"
)

// Message property ids, PROPID_M_* in mq.h. Those from 67 came with MSMQ 4.0.
const (
	propClass            = 1
	propID               = 2
	propCorrelationID    = 3
	propPriority         = 4
	propDelivery         = 5
	propAcknowledge      = 6
	propJournal          = 7
	propAppSpecific      = 8
	propBody             = 9
	propLabel            = 11
	propTimeToReachQueue = 13
	propTimeToBeReceived = 14
	propRespQueue        = 15
	propAdminQueue       = 17
	propVersion          = 19
	propSenderID         = 20
	propSenderIDType     = 22
	propPrivLevel        = 23
	propAuthLevel        = 24
	propAuthenticated    = 25
	propHashAlg          = 26
	propEncryptionAlg    = 27
	propSenderCert       = 28
	propSourceMachine    = 30
	propSentTime         = 31
	propArrivedTime      = 32
	propDestQueue        = 33
	propExtension        = 35
	propConnector        = 38
	propXactStatusQueue  = 39
	propTrace            = 41
	propBodyType         = 42
	propDestSymmKey      = 43
	propSignature        = 45
	propProvType         = 47
	propProvName         = 48
	propFirstInXact      = 50
	propLastInXact       = 51
	propXactID           = 52
	propAuthenticatedEx  = 53
	propRespFormatName   = 54
	propDestFormatName   = 58
	propLookupID         = 60
	propSOAPEnvelope     = 61
	propCompoundMessage  = 63
	propDeadLetterQueue  = 67
	propAbortCount       = 69
	propMoveCount        = 70
)

// field ties a property to its place in a Message. A property of variable size
// has a buffer, and its length is the property with the next id.
type field struct {
	id uint32
	// ask adds the property to p, with its length if it has a buffer.
	ask func(p *properties)
	// take copies the answer, which starts at values[0], into the Message.
	take func(values []variant)
	// size is the buffer's length in its own units, or zero if there is none.
	size uint32
	// announce passes a byte buffer's size in its length property too.
	announce bool
}

// fieldsOf lists every readable property of m.
func fieldsOf(m *Message) []*field {
	return []*field{
		scalar(propLookupID, vtUI8, &m.LookupID), scalar(propClass, vtUI2, &m.Class),
		identifier(propID, &m.ID), identifier(propCorrelationID, &m.CorrelationID), identifier(propXactID, &m.XactID),
		guid(propSourceMachine, &m.SourceMachine), guid(propConnector, &m.Connector),

		scalar(propPriority, vtUI1, &m.Priority), scalar(propDelivery, vtUI1, &m.Delivery),
		scalar(propAcknowledge, vtUI1, &m.Acknowledge), scalar(propJournal, vtUI1, &m.Journal),
		scalar(propTrace, vtUI1, &m.Trace), scalar(propAuthenticatedEx, vtUI1, &m.Authenticated), fallback(propAuthenticated, &m.Authenticated),
		scalar(propFirstInXact, vtUI1, &m.FirstInXact), scalar(propLastInXact, vtUI1, &m.LastInXact),

		scalar(propAppSpecific, vtUI4, &m.AppSpecific), scalar(propBodyType, vtUI4, &m.BodyType),
		scalar(propTimeToReachQueue, vtUI4, &m.TimeToReachQueue), scalar(propTimeToBeReceived, vtUI4, &m.TimeToBeReceived),
		scalar(propSentTime, vtUI4, &m.SentTime), scalar(propArrivedTime, vtUI4, &m.ArrivedTime),
		scalar(propVersion, vtUI4, &m.Version), scalar(propSenderIDType, vtUI4, &m.SenderIDType),
		scalar(propPrivLevel, vtUI4, &m.PrivLevel), scalar(propProvType, vtUI4, &m.ProvType),
		scalar(propHashAlg, vtUI4, &m.HashAlg), scalar(propEncryptionAlg, vtUI4, &m.EncryptionAlg),
		scalar(propAbortCount, vtUI4, &m.AbortCount), scalar(propMoveCount, vtUI4, &m.MoveCount),

		blob(propBody, 16<<10, &m.Body), blob(propExtension, 1024, &m.Extension),
		blob(propSenderID, 256, &m.SenderID), blob(propSenderCert, 256, &m.SenderCert),
		blob(propDestSymmKey, 256, &m.DestSymmKey), blob(propSignature, 256, &m.Signature),
		blob(propCompoundMessage, 256, &m.CompoundMessage),

		text(propLabel, MaxLabel+1, &m.Label), text(propProvName, 128, &m.ProvName),
		text(propDestQueue, 256, &m.DestQueue), text(propDestFormatName, 256, &m.DestFormatName),
		text(propRespQueue, 256, &m.RespQueue), text(propRespFormatName, 256, &m.RespFormatName),
		text(propAdminQueue, 256, &m.AdminQueue), text(propXactStatusQueue, 256, &m.XactStatusQueue),
		text(propDeadLetterQueue, 256, &m.DeadLetterQueue), text(propSOAPEnvelope, 256, &m.SOAPEnvelope),
	}
}

// essential reports whether an export without this property would lose the message's content or identity.
func (f *field) essential() bool {
	switch f.id {
	case propID, propBody, propLabel, propExtension:
		return true
	}
	return false
}

func scalar[T uint8 | uint16 | uint32 | uint64](id uint32, kind uint16, into *T) *field {
	return &field{
		id:   id,
		ask:  func(p *properties) { p.scalar(id, kind, uint64(*into)) },
		take: func(values []variant) { *into = T(values[0].value) },
	}
}

// fallback is an older property that counts only where the one before it gave nothing.
func fallback(id uint32, into *uint8) *field {
	f := scalar(id, vtUI1, into)
	f.take = func(values []variant) { *into = cmp.Or(*into, uint8(values[0].value)) }
	return f
}

func identifier(id uint32, into *ID) *field {
	return &field{id: id, ask: func(p *properties) { p.vector(id, into[:]) }, take: func([]variant) {}}
}

func guid(id uint32, into *[16]byte) *field {
	return &field{id: id, ask: func(p *properties) { p.guid(id, into) }, take: func([]variant) {}}
}

func blob(id, size uint32, into *[]byte) *field {
	f := &field{id: id, size: size}
	var buffer []byte
	f.ask = func(p *properties) {
		if len(buffer) != int(f.size) {
			buffer = make([]byte, f.size)
		}
		p.vector(id, buffer)
		if f.announce {
			p.scalar(id+1, vtUI4, uint64(f.size))
		} else {
			p.scalar(id+1, vtUI4, 0)
		}
	}
	f.take = func(values []variant) {
		if length := values[1].number(); length > 0 {
			*into = bytes.Clone(buffer[:length])
		}
	}
	return f
}

// text differs from blob in that its length goes in as well as out, and counts the terminator.
func text(id, size uint32, into *string) *field {
	f := &field{id: id, size: size}
	var buffer []uint16
	f.ask = func(p *properties) {
		if len(buffer) != int(f.size) {
			buffer = make([]uint16, f.size)
		}
		buffer[0] = 0 // The service leaves the buffer alone when the message lacks the property.
		p.text(id, buffer)
		p.scalar(id+1, vtUI4, uint64(f.size))
	}
	f.take = func(values []variant) { *into = windows.UTF16ToString(buffer[:values[1].number()]) }
	return f
}
