package wcf

import (
	"bytes"
	"encoding/binary"
	"io"
)

// WriteRemainder writes all that a body says apart from its addresses, so that the bytes are the
// same before and after any [Splicer.Splice]. They serve to be hashed, and journals store
// that hash: do not change them. It writes nothing and reports false for a body that
// Splice would never change.
func (p *Parser) WriteRemainder(w io.Writer, body []byte) bool {
	if p.parse(body) != nil || !p.summary.WCF || p.summary.Signed || p.summary.Encrypted {
		return false
	}
	// The writer is a hash, which never fails.
	write := func(b []byte) { _, _ = w.Write(b) }
	write(body[:p.viaPlace.start])
	write(body[p.viaPlace.end:p.envelopes[0].place.start])
	isAddress := make([]bool, len(p.dictionary.entries))
	values := p.values
	for index := range p.envelopes {
		e, done := &p.envelopes[index], 0
		for ; len(values) > 0 && values[0].envelope == index; values = values[1:] {
			for _, piece := range p.pieces[values[0].pieces.start:values[0].pieces.end] {
				write(e.xml[done:piece.place.start])
				done = piece.place.end
				if piece.entry != noEntry {
					isAddress[piece.entry] = true
				}
			}
		}
		write(e.xml[done:])
		if len(e.attachments) > 0 {
			write(e.plain[:e.start])
			write(e.plain[min(e.start+len(e.encoding.AppendEncoded(nil, e.xml)), len(e.plain)):])
		}
	}
	for i := range p.dictionary.entries {
		// An address that was replaced in the XML may have stayed behind in the table.
		if text := p.dictionary.entries[i].text; !isAddress[i] && !bytes.HasPrefix(text, []byte("net.msmq://")) {
			write(binary.AppendUvarint(nil, uint64(len(text))))
			write(text)
		}
	}
	return true
}
