package carve

import (
	"bytes"

	"github.com/mqrescue/mqrescue/internal/body/inspect"
	"github.com/mqrescue/mqrescue/internal/msmq"
)

// bodyIsBroken reports whether the body starts as WCF, XML or JSON and does not end as it should.
func bodyIsBroken(inspector *inspect.Inspector, m *msmq.UserMessage) bool {
	if result := inspector.Inspect("", m.Body, nil); result.WCF {
		return result.Undecodable != ""
	}
	opened, closed := documentEnds(m.Body)
	return opened && !closed && m.PrivacyLevel == 0
}

// looksWiped reports whether a body holds a sector's worth of zeros, or ends in many.
// Zeros after a whole document are no sign: senders often pad their buffers.
func looksWiped(body []byte) bool {
	const sectorSize, wipedTail = 512, 32
	content := bytes.TrimRight(body, "\x00")
	if _, closed := documentEnds(content); !closed && len(body)-len(content) >= wipedTail {
		return true
	}
	var sector [sectorSize]byte
	return bytes.Contains(content, sector[:])
}

// documentEnds reports whether a body starts like XML or JSON, and if so whether it also ends like it.
func documentEnds(body []byte) (opened, closed bool) {
	text := bytes.TrimRight(bytes.TrimPrefix(body, []byte("\ufeff")), "\x00 \t\r\n")
	switch {
	case len(text) < 2:
	case text[0] == '<' && (text[1] == '?' || text[1]|0x20 >= 'a' && text[1]|0x20 <= 'z'):
		return true, text[len(text)-1] == '>'
	case text[0] == '{' && text[1] == '"':
		return true, text[len(text)-1] == '}'
	}
	return false, false
}
