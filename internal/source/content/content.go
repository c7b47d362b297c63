// Package content looks inside messages: it gives a message's body and headers
// to the decoders, and picks values out of them by path.
package content

import (
	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/body/readable"
)

// Body returns m's body as a [readable.Decoder] takes it.
func Body(m *dump.Message) readable.Body {
	body := readable.Body{Data: m.Body, Type: m.BodyType}
	if m.JMS != nil {
		body.JMSKind = m.JMS.BodyKind
	}
	return body
}

// Reader looks inside one message at a time. The zero value is ready. It reuses
// its memory, so keep one for each goroutine.
type Reader struct {
	decoder readable.Decoder
	scratch []byte
}
