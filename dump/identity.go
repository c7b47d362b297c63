package dump

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"github.com/mqrescue/mqrescue/internal/archive"
)

// Ledgers store identities, so nothing in this file may ever give another result.
// That is why it reads ids and addresses itself, and asks no parser.

// Identity tells a message from every other, whichever source it was read from and however it was changed since.
type Identity [16]byte

// String returns 32 hex digits.
func (id Identity) String() string { return hex.EncodeToString(id[:]) }

// Fingerprint is a hash of a message as it was first read. With the id, it makes the [Identity].
type Fingerprint [10]byte

// IsZero reports whether f is absent.
func (f Fingerprint) IsZero() bool { return f == Fingerprint{} }

// MarshalText returns 20 hex digits.
func (f Fingerprint) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, f[:]), nil }

// UnmarshalText reads what MarshalText wrote.
func (f *Fingerprint) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(f)) {
		return errors.New("a fingerprint has 20 hex digits")
	}
	_, err := hex.Decode(f[:], text)
	return err
}

// Identity returns m's identity. Unless Origin.Fingerprint is set, m must have its body.
// A message that is given another id becomes another message.
func (m *Message) Identity() Identity {
	f := m.Origin.Fingerprint
	if f.IsZero() {
		f = m.fingerprint()
	}
	var room [96]byte
	return xxh3.Hash128(appendID(append(room[:0], f[:]...), m.ID)).Bytes()
}

// KeepIdentity stores m's fingerprint in its Origin, so that m stays the same message when
// it is changed. Call it before the change. [Block.Edit] does so by itself.
func (m *Message) KeepIdentity() {
	if m.Origin.Fingerprint.IsZero() {
		m.Origin.Fingerprint = m.fingerprint()
	}
}

// fingerprint covers only what every source gives alike. Priority, class and timers
// are left out, since they differ between the wire, a queue and the dead letters.
func (m *Message) fingerprint() Fingerprint {
	var room [512]byte
	b := appendID(room[:0], m.ID)
	hasID := len(b) > 0
	b = appendDestination(append(b, 0), m.Destination)
	b = archive.AppendBytes(append(b, 0), m.ownLabel())
	b = appendFolded(b, strings.TrimLeft(m.CorrelationID, "0"))
	b = binary.AppendUvarint(append(b, 0), uint64(m.AppSpecific))

	// The wire shows a private message's body encrypted, and a queue shows it plain.
	private := hasID && m.MSMQ != nil && m.MSMQ.PrivacyLevel != 0 && !m.Sent.IsZero()
	if private || !hasID {
		b = binary.AppendVarint(b, m.Sent.Unix())
	}
	if !private {
		b = appendHash(b, m.Body)
	}
	sum := xxh3.Hash128(appendHash(b, m.Extension)).Bytes()
	return Fingerprint(sum[:])
}

// after returns the fingerprint of a message without an id that follows some equal ones.
func (f Fingerprint) after(equal uint32) Fingerprint {
	if equal == 0 {
		return f
	}
	sum := xxh3.Hash128(binary.LittleEndian.AppendUint32(f[:], equal)).Bytes()
	return Fingerprint(sum[:])
}

// ownLabel leaves out the label of a body that was read from a file, which is only the file's name.
func (m *Message) ownLabel() string {
	o := &m.Origin
	if m.ID == "" && o.Line == 0 && o.Frame == 0 && m.Label == o.File[strings.LastIndexAny(o.File, `/\`)+1:] {
		return ""
	}
	return strings.TrimRight(m.Label, "\x00")
}

func (m *Message) hasID() bool {
	if n := len(m.ID); n > 0 && m.ID[n-1] != '0' {
		return true // The id that stands for none ends in 0.
	}
	var room [64]byte
	return len(appendID(room[:0], m.ID)) > 0
}

func appendHash(b, content []byte) []byte {
	sum := xxh3.Hash128(content).Bytes()
	return append(b, sum[:]...)
}

// appendID gives GUID\number one spelling. It appends nothing for the id of zeros that stands for none.
func appendID(b []byte, id string) []byte {
	guid, digits, isMSMQ := strings.Cut(id, `\`)
	if !isMSMQ {
		return append(b, id...)
	}
	number, err := strconv.ParseInt(digits, 10, 64)
	switch {
	case err != nil:
		return append(b, id...)
	case number == 0 && strings.Trim(guid, "{0-}") == "":
		return b
	}
	// .NET shows the number's 32 bits with a sign.
	return binary.LittleEndian.AppendUint32(appendFolded(b, guid), uint32(number))
}

// appendDestination gives a queue one spelling: without the words before its host, and
// without the suffix of a journal or a subqueue, into which a message moves unchanged.
func appendDestination(b []byte, name string) []byte {
	name, _, _ = strings.Cut(name, ";")
	for _, prefix := range [...]string{"formatname:", "direct=", "tcp:", "os:"} {
		name = strings.TrimSpace(name)
		if hasPrefixFold(name, prefix) {
			name = name[len(prefix):]
		}
	}
	if machine, number, ok := strings.Cut(name, `\`); ok && hasPrefixFold(name, "private=") {
		return appendFolded(append(appendFolded(b, machine), '\\'), strings.TrimLeft(number, "0"))
	}
	return appendFolded(b, name)
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}

// appendFolded appends text in lower case, with one kind of slash, and without the brackets of GUIDs and IPv6 hosts.
func appendFolded(b []byte, text string) []byte {
	for _, r := range text {
		switch r {
		case '{', '}', '[', ']':
		case '/':
			b = append(b, '\\')
		default:
			b = utf8.AppendRune(b, unicode.ToLower(r))
		}
	}
	return b
}
