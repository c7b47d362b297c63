package wcf

import "github.com/mqrescue/mqrescue/internal/text/xmlscan"

// Limits on one body. Anything beyond them is undecodable.
const (
	maxViaLength     = 2048 // WCF's own limit
	maxTypeLength    = 256  // WCF's own limit on a content type
	maxValueLength   = 8 << 10
	maxDecodedSize   = 16 << 20 // all envelopes after decompression; also all header values
	maxRenderedSize  = 16 << 20
	maxEnvelopes     = 1 << 15
	maxTableEntries  = 1 << 16
	maxPieces        = 1 << 17 // text records of all header values
	maxBindings      = 256     // namespaces in scope in the SOAP header
	maxDepth         = xmlscan.MaxDepth
	maxAttributes    = xmlscan.MaxAttributes
	maxMIMEHeaderLen = 8 << 10
)

// receiverTableQuota is how many bytes of string tables a default WCF receiver accepts in a body.
const receiverTableQuota = 2048

// A fault says why a body cannot be read or changed. Archives store these texts
// and reports group by them, so they hold no offsets and nothing from the message.
type fault string

func (f fault) Error() string { return string(f) }

const (
	errTruncated     fault = "the body is cut short"
	errFraming       fault = "the WCF framing is malformed"
	errMode          fault = "the framing mode is not one that MSMQ uses"
	errEncoding      fault = "the envelope has an unknown encoding"
	errTrailing      fault = "other bytes follow the envelope"
	errBinaryXML     fault = "the binary XML is malformed"
	errDictionary    fault = "the binary XML uses a string that no dictionary holds"
	errTextXML       fault = "the XML is malformed"
	errMIME          fault = "the MTOM package is malformed"
	errCompression   fault = "the compressed envelope is damaged"
	errNotSOAP       fault = "the XML is not a SOAP envelope"
	errRepeated      fault = "an addressing header appears twice"
	errHeaderValue   fault = "an addressing header does not hold plain text"
	errTooLarge      fault = "the envelope decompresses to more than 16 MiB"
	errTooDeep       fault = "the XML is nested too deeply or has too many attributes"
	errTooMany       fault = "the body has too many envelopes, strings or namespaces"
	errValueTooLong  fault = "an addressing header is too long"
	errRenderedSize  fault = "the XML is longer than 16 MiB"
	errSigned        fault = "the body is signed"
	errEncrypted     fault = "the body is encrypted"
	errViaTooLong    fault = "the new Via is longer than the 2048 bytes that WCF accepts"
	errMIMEChecked   fault = "the MTOM part states its own length or digest"
	errOutgrows      fault = "the envelope would grow past the 65,536 bytes that a default WCF service accepts"
	errNotInXML      fault = "the new value has a control character, which XML cannot hold"
	errNotReproduced fault = "the changed body did not read back as intended"
)

// IsPoison reports whether a body that is undecodable for this reason is cut
// short or malformed, so that no WCF service can read it. The other reasons are
// limits of this package, encodings that a custom binding may know, and
// trailing bytes, which WCF may never look at.
func IsPoison(reason string) bool {
	switch fault(reason) {
	case errTruncated, errFraming, errMode, errBinaryXML, errDictionary, errTextXML, errMIME, errCompression,
		errNotSOAP, errRepeated, errHeaderValue:
		return true
	}
	return false
}
