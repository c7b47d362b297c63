package carve

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/internal/body/inspect"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/text/charset"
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
	if _, closed := documentEnds(body); !closed && len(body)-len(content) >= wipedTail {
		return true
	}
	var sector [sectorSize]byte
	return bytes.Contains(content, sector[:])
}

var documentStart = regexp.MustCompile(`^(?:<[?!\pL]|\{\s*"|\[\s*(?:[\[{"]|[-\d.]+\s*,))`)

// documentEnds reports whether a body starts like XML or JSON, and if so whether it also goes on and ends like it.
func documentEnds(body []byte) (opened, closed bool) {
	text := body
	if encoding := charset.Detect(body); encoding != charset.UTF8 {
		text = encoding.AppendDecoded(nil, body)
	}
	text = bytes.TrimRight(bytes.TrimLeft(text, "\ufeff \t\r\n"), "\x00 \t\r\n")
	if !documentStart.Match(text) {
		return false, false
	}
	// Some code pages use the control characters from shift-out on, and neither format has the earlier ones.
	hasControls := slices.ContainsFunc(text, func(c byte) bool { return c > 0 && c < '\t' })
	return true, !hasControls && text[len(text)-1] == ">}]"[strings.IndexByte("<{[", text[0])]
}
