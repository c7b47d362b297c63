package xmlscan

import "github.com/mqrescue/mqrescue/internal/text/charset"

// Encoding has moved to charset.
type Encoding = charset.Encoding

// These have moved to charset.
const (
	UTF8    = charset.UTF8
	UTF16LE = charset.UTF16LE
	UTF16BE = charset.UTF16BE
)

// DetectEncoding has moved to charset.
func DetectEncoding(doc []byte) Encoding { return charset.Detect(doc) }
