package msmq

import (
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"github.com/mqrescue/mqrescue/internal/body/dotnet"
)

// GUID is in the packet layout of MS-DTYP 2.3.4.2: its first three groups are little-endian.
type GUID [16]byte

// NewGUID returns a random GUID.
func NewGUID() (g GUID) {
	_, _ = rand.Read(g[:]) // documented never to fail
	return RandomGUID(g)
}

// RandomGUID marks random bytes as a GUID of version 4.
func RandomGUID(g [16]byte) GUID {
	g[7] = g[7]&0x0F | 0x40
	g[8] = g[8]&0x3F | 0x80
	return g
}

// ParseGUID reads the form that String writes, in either case, with or without braces.
func ParseGUID(text string) (GUID, error) {
	var g GUID
	s := strings.TrimSuffix(strings.TrimPrefix(text, "{"), "}")
	if len(s) == 36 && s[8] == '-' && s[13] == '-' && s[18] == '-' && s[23] == '-' {
		if _, err := hex.Decode(g[:], []byte(s[:8]+s[9:13]+s[14:18]+s[19:23]+s[24:])); err == nil {
			return g.swapped(), nil
		}
	}
	return GUID{}, fmt.Errorf("%q is not a GUID", text)
}

func (g GUID) swapped() GUID {
	g[0], g[1], g[2], g[3], g[4], g[5], g[6], g[7] = g[3], g[2], g[1], g[0], g[5], g[4], g[7], g[6]
	return g
}

// IsZero reports whether g is the null GUID.
func (g GUID) IsZero() bool { return g == GUID{} }

func (g GUID) String() string { return string(dotnet.AppendGUID(make([]byte, 0, 36), g[:])) }

// MessageID is the MessageIdentifier of MS-MQMQ 2.2.18.1.3.
type MessageID struct {
	Source GUID
	Number uint32
}

// MessageIDFrom reads the 20-byte form, which acknowledgments carry as their correlation id.
func MessageIDFrom(b [20]byte) MessageID {
	return MessageID{GUID(b[:16]), binary.LittleEndian.Uint32(b[16:])}
}

// ParseMessageID reads GUID\number.
func ParseMessageID(s string) (MessageID, error) {
	source, number, _ := strings.Cut(s, `\`)
	g, guidErr := ParseGUID(source)
	n, numberErr := strconv.ParseUint(number, 10, 32)
	if guidErr != nil || numberErr != nil {
		return MessageID{}, fmt.Errorf(`%q is not a message id of the form GUID\number`, s)
	}
	return MessageID{g, uint32(n)}, nil
}

// Bytes returns the 20-byte form.
func (id MessageID) Bytes() (b [20]byte) {
	copy(b[:], id.Source[:])
	binary.LittleEndian.PutUint32(b[16:], id.Number)
	return b
}

func (id MessageID) String() string {
	b := append(dotnet.AppendGUID(make([]byte, 0, 48), id.Source[:]), '\\')
	return string(strconv.AppendUint(b, uint64(id.Number), 10))
}
