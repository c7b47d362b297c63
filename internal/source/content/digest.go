package content

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/body/bodypath"
	"github.com/mqrescue/mqrescue/internal/body/readable"
)

// Digest stands for a message's content.
type Digest [16]byte

// Digest defines equal content: the same body once it is decompressed, leaving
// out what an envelope gains anew with every sending. The id, the label, the
// times and the destination property do not count.
//
// ok is false for a message that has no content to compare: an empty or a redacted one.
func (r *Reader) Digest(m *dump.Message) (digest Digest, ok bool) {
	c := r.decoder.Open(Body(m))
	if c.Kind == readable.Empty || m.Origin.Redacted {
		return digest, false
	}
	content := c.Data
	if c.Fault != nil {
		content = m.Body
	} else if values, ok := r.envelopeValues(c); ok {
		content = values
	}
	sum := sha256.Sum256(content)
	return Digest(sum[:len(digest)]), true
}

// envelopeValues lists the paths and values of a SOAP or MassTransit envelope, without those that identify one sending.
func (r *Reader) envelopeValues(c readable.Content) (values []byte, ok bool) {
	perSending := isSOAPSending
	switch {
	case c.Kind == readable.WCF, c.Kind == readable.BinaryXML:
	case c.Kind != readable.XML && c.Kind != readable.JSON:
		return nil, false
	case bytes.Contains(c.Data, []byte("urn:message:")):
		perSending = isMassTransitSending
	case c.Kind == readable.JSON, !bytes.Contains(c.Data, []byte("Envelope")):
		return nil, false
	}
	const maxSize = 32 << 20 // Long paths can multiply the size of a body.
	values, whole := r.scratch[:0], true
	err := r.decoder.Walk(c, func(v bodypath.Value) bool {
		if !perSending(v.Path) {
			values = binary.AppendUvarint(append(v.Path.Append(values), 0), uint64(len(v.Text)))
			values = append(values, v.Text...)
		}
		// An MTOM attachment is content too, and is not among the values.
		whole = len(values) <= maxSize && (len(v.Path) < 2 || string(v.Path[len(v.Path)-2]) != "Include")
		return whole
	})
	r.scratch = values
	return values, err == nil && len(values) > 0 && whole
}

func isSOAPSending(path bodypath.Path) bool {
	return len(path) > 2 && string(path[1]) == "Header" && isAnyOf(path[2], "MessageID", "ActivityId", "VsDebuggerCausalityData", "Security")
}

func isMassTransitSending(path bodypath.Path) bool {
	if len(path) == 2 && isAnyOf(path[0], "envelope") {
		path = path[1:]
	}
	return len(path) == 1 && isAnyOf(path[0], "messageId", "requestId", "conversationId", "sentTime", "expirationTime", "retryCount")
}

func isAnyOf(name []byte, names ...string) bool {
	return slices.ContainsFunc(names, func(candidate string) bool { return bytes.EqualFold(name, []byte(candidate)) })
}
