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
	if c.Fault != nil {
		c.Data = m.Body
	} else if perSending := envelopeKind(c); perSending != nil {
		if digest, ok = r.digestValues(c, perSending); ok {
			return digest, true
		}
	}
	sum := sha256.Sum256(c.Data)
	return Digest(sum[:len(digest)]), true
}

// envelopeKind returns the test for the values that identify one sending, or nil if c is no SOAP or MassTransit envelope.
func envelopeKind(c readable.Content) func(bodypath.Value) bool {
	holds := func(text string) bool { return bytes.Contains(c.Data, []byte(text)) }
	switch {
	case c.Kind == readable.WCF, c.Kind == readable.BinaryXML:
		return isSOAPSending
	case c.Kind == readable.XML && (holds("//schemas.xmlsoap.org/soap/envelope/") || holds("//www.w3.org/2003/05/soap-envelope")):
		return isSOAPSending
	case (c.Kind == readable.XML || c.Kind == readable.JSON) && holds("urn:message:"):
		return isMassTransitSending
	}
	return nil
}

// digestValues hashes each value with the steps that its path does not share with the one before.
func (r *Reader) digestValues(c readable.Content, perSending func(bodypath.Value) bool) (digest Digest, ok bool) {
	const chunk = 32 << 10
	hash, pending, same := sha256.New(), r.scratch[:0], 0
	whole := true
	err := r.decoder.Walk(c, func(v bodypath.Value) bool {
		same = min(same, v.Same)
		if v.Nesting > 0 || perSending(v) {
			return true
		}
		pending = binary.AppendUvarint(binary.AppendUvarint(pending, uint64(same)), uint64(len(v.Path)))
		for _, name := range v.Path[same:] {
			pending = append(binary.AppendUvarint(pending, uint64(len(name))), name...)
		}
		pending = append(binary.AppendUvarint(pending, uint64(len(v.Text))), v.Text...)
		if len(pending) > chunk {
			hash.Write(pending)
			pending = pending[:0]
		}
		same, ok = len(v.Path), true
		// An MTOM attachment is content too, and is not among the values.
		whole = len(v.Path) < 2 || string(v.Path[len(v.Path)-2]) != "Include"
		return whole
	})
	hash.Write(pending)
	r.scratch = hash.Sum(pending[:0])
	return Digest(r.scratch), ok && whole && err == nil
}

// isSOAPSending goes by shape as well as by name, since an application's own header may have the same name.
func isSOAPSending(v bodypath.Value) bool {
	path := v.Path
	if len(path) < 3 || string(path[0]) != "Envelope" || string(path[1]) != "Header" {
		return false
	}
	switch string(path[2]) {
	case "MessageID": // WS-Addressing's is a URI, and its Id is what a signature refers to.
		return len(path) == 3 && bytes.IndexByte(v.Text, ':') > 0 || len(path) == 4 && string(path[3]) == "Id"
	case "ActivityId":
		return len(v.Text) == len("00000000-0000-0000-0000-000000000000") && bytes.Count(v.Text, []byte("-")) == 4
	case "Security":
		return len(path) > 4 && isAnyOf(path[3], "Timestamp", "Signature", "SignatureConfirmation", "BinarySecurityToken", "UsernameToken",
			"SecurityContextToken", "DerivedKeyToken", "SecurityTokenReference", "EncryptedKey", "EncryptedData", "ReferenceList", "Assertion") ||
			len(path) == 4 && string(path[3]) == "BinarySecurityToken"
	}
	return string(path[2]) == "VsDebuggerCausalityData"
}

func isMassTransitSending(v bodypath.Value) bool {
	path := v.Path
	if len(path) == 2 && isAnyOf(path[0], "envelope") {
		path = path[1:]
	}
	return len(path) == 1 && isAnyOf(path[0], "messageId", "requestId", "conversationId", "sentTime", "expirationTime", "retryCount")
}

func isAnyOf(name []byte, names ...string) bool {
	return slices.ContainsFunc(names, func(candidate string) bool { return bytes.EqualFold(name, []byte(candidate)) })
}
