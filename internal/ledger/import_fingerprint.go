package ledger

import (
	"crypto/sha256"
	"encoding/binary"
	"hash/crc32"
	"path"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/archive"
	"github.com/mqrescue/mqrescue/internal/body/busheader"
	"github.com/mqrescue/mqrescue/internal/body/wcf"
	"github.com/mqrescue/mqrescue/internal/msmq"
)

// The second release knew a message by a fingerprint: a hash, whose last bit is set if the message has an id,
// and then two bytes for the live queue that it was read from, or zeros. Nothing here may ever give another result.
const (
	hashSize = 10
	hasIDBit = 1
)

// sameFingerprint tells apart the copies of one message that wait in several outgoing queues.
func sameFingerprint(a, b key) bool {
	source := func(k key) uint16 { return binary.LittleEndian.Uint16(k[hashSize:]) }
	return [hashSize]byte(a[:]) == [hashSize]byte(b[:]) && (source(a) == source(b) || source(a) == 0 || source(b) == 0)
}

// fingerprinter reuses its memory from one message to the next. The zero value is ready.
type fingerprinter struct {
	wcf    wcf.Parser
	bus    busheader.Splicer
	finder busheader.Finder
	fields []byte
}

// of covers what tells one message from another, and leaves out what rewriting changes: every
// address, inside the body too. For a message without an id it covers the place where it
// was first read, and is zero if even that is unknown.
func (p *fingerprinter) of(m *dump.Message) key {
	o := &m.Origin
	if m.ID == "" && o.File == "" && o.Queue == "" {
		return key{}
	}
	label, body, extension := p.blankBusHeaders(m)
	b := archive.AppendBytes(appendProperties(p.fields[:0], m, label), extension)
	if m.ID == "" {
		// The file's folder is left out, as the same file is reached by many paths.
		b = appendTexts(b, path.Base(strings.ReplaceAll(o.File, `\`, "/")), o.Machine, o.Queue)
		b = archive.AppendUints(b, uint64(o.Line), uint64(o.Frame), uint64(o.Offset), o.LookupID)
	}
	h := sha256.New()
	h.Write(b)
	if !p.wcf.WriteRemainder(h, body) {
		h.Write(body)
	}
	p.fields = h.Sum(b[:0])
	var f key
	last := copy(f[:], p.fields[:hashSize]) - 1
	f[last] = f[last]&^hasIDBit | flag(m.ID != "", hasIDBit)
	if o.Queue != "" {
		source := crc32.ChecksumIEEE([]byte(strings.ToLower(o.Machine + " " + o.Queue)))
		binary.LittleEndian.PutUint16(f[last+1:], max(uint16(source), 1))
	}
	return f
}

// blankBusHeaders gives a service bus's addresses one value, and drops the headers that returning a failed message drops.
func (p *fingerprinter) blankBusHeaders(m *dump.Message) (label string, body, extension []byte) {
	label, body, extension = m.Label, m.Body, m.Extension
	// Headers that cannot be read or spliced here cannot be rewritten either.
	if len(extension) > 0 || busheader.MayBeInLabel([]byte(label)) {
		if headers, err := p.finder.Headers(label, nil, extension); err == nil {
			label, extension = headers.ForRetry(label, extension)
		}
	}
	newBody, newExtension, _ := p.bus.Splice(body, extension, blankAddress)
	if newBody != nil {
		body = newBody
	}
	if newExtension != nil {
		extension = newExtension
	}
	return label, body, extension
}

// blankAddress keeps the form of an address, as the splicer checks that it reads back as one.
func blankAddress(_ string, old []byte) []byte {
	if strings.Contains(string(old), "://") {
		return []byte("msmq://host/queue")
	}
	return []byte("queue@host")
}

// appendProperties appends the id and the properties that an application reads, in one spelling for all sources.
func appendProperties(b []byte, m *dump.Message, label string) []byte {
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
	return archive.AppendUints(appendTexts(b, label, correlation), uint64(priority), uint64(m.AppSpecific), uint64(m.BodyType))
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

// firstHash is the first release's, of id and body alone.
func firstHash(m *dump.Message) key {
	if m.ID == "" {
		return key{}
	}
	body := sha256.Sum256(m.Body)
	sum := sha256.Sum256(appendID(body[:], m.ID))
	return key(sum[:])
}
