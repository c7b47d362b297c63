package proof

import (
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"path"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/body/busheader"
	"github.com/mqrescue/mqrescue/internal/body/wcf"
	"github.com/mqrescue/mqrescue/internal/journal"
	"github.com/mqrescue/mqrescue/internal/msmq"
)

// hasIDBit, in a fingerprint's last byte, is set if the message has an id.
const hasIDBit = 1

func hasID(f journal.Fingerprint) bool { return f[len(f)-1]&hasIDBit != 0 }

// fingerprinter reuses its memory from one message to the next. The zero value is ready.
type fingerprinter struct {
	hash   hash.Hash
	wcf    wcf.Parser
	bus    busheader.Splicer
	fields []byte
}

// of covers what tells one message from another, and leaves out what rewriting changes: every
// address, inside the body too. For a message without an id it covers the place where it
// was first read, and is zero if even that is unknown. Journals store it, so it must never change.
func (p *fingerprinter) of(m *dump.Message) journal.Fingerprint {
	o := &m.Origin
	if m.ID == "" && o.File == "" && o.Queue == "" {
		return journal.Fingerprint{}
	}
	body, extension := p.blankBusAddresses(m)
	b := appendText(appendProperties(p.fields[:0], m), extension)
	if m.ID == "" {
		b = appendText(appendText(appendText(b, path.Clean(strings.ReplaceAll(o.File, `\`, "/"))), o.Machine), o.Queue)
		b = appendNumbers(b, uint64(o.Line), uint64(o.Frame), uint64(o.Offset), o.LookupID)
	}
	if p.hash == nil {
		p.hash = sha256.New()
	}
	p.hash.Reset()
	p.hash.Write(b)
	if !p.wcf.WriteRemainder(p.hash, body) {
		p.hash.Write(body)
	}
	p.fields = p.hash.Sum(b[:0])
	f := journal.Fingerprint(p.fields)
	if f[len(f)-1] &^= hasIDBit; m.ID != "" {
		f[len(f)-1] |= hasIDBit
	}
	return f
}

func (p *fingerprinter) blankBusAddresses(m *dump.Message) (body, extension []byte) {
	// Headers that cannot be spliced here cannot be rewritten either.
	body, extension, _ = p.bus.Splice(m.Body, m.Extension, blankAddress)
	if body == nil {
		body = m.Body
	}
	if extension == nil {
		extension = m.Extension
	}
	return body, extension
}

// blankAddress keeps the form of an address, as the splicer checks that it reads back as one.
func blankAddress(_ string, old []byte) []byte {
	if strings.Contains(string(old), "://") {
		return []byte("msmq://host/queue")
	}
	return []byte("queue@host")
}

// appendProperties appends the id and the properties that an application reads, in one spelling for all sources.
func appendProperties(b []byte, m *dump.Message) []byte {
	start := len(b)
	b = appendID(append(b, 0, 0, 0, 0), m.ID)
	binary.LittleEndian.PutUint32(b[start:], uint32(len(b)-start))
	correlation, priority := m.CorrelationID, m.Priority
	if m.JMS == nil {
		correlation = strings.TrimLeft(strings.ToLower(correlation), "0")
	}
	if m.Transactional && priority == dump.DefaultPriority {
		priority = 0 // MSMQ makes it so.
	}
	return appendNumbers(appendText(appendText(b, m.Label), correlation), uint64(priority), uint64(m.AppSpecific), uint64(m.BodyType))
}

func appendID(b []byte, text string) []byte {
	if text == "" {
		return b
	}
	if id, err := msmq.ParseMessageID(text); err == nil {
		return binary.LittleEndian.AppendUint32(append(b, id.Source[:]...), id.Number)
	}
	return append(b, text...)
}

func appendText[T string | []byte](b []byte, text T) []byte {
	return append(binary.AppendUvarint(b, uint64(len(text))), text...)
}

func appendNumbers(b []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		b = binary.AppendUvarint(b, n)
	}
	return b
}

// oldFingerprint is the first release's, of id and body alone.
func oldFingerprint(m *dump.Message) journal.Fingerprint {
	if m.ID == "" {
		return journal.Fingerprint{}
	}
	body := sha256.Sum256(m.Body)
	sum := sha256.Sum256(appendID(body[:], m.ID))
	return journal.Fingerprint(sum[:])
}
