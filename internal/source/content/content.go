// Package content looks inside messages: it gives their bodies and headers to
// the decoders, picks values out of them by path, and tells equal content.
package content

import (
	"errors"
	"iter"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/body/bodypath"
	"github.com/mqrescue/mqrescue/internal/body/busheader"
	"github.com/mqrescue/mqrescue/internal/body/readable"
	"github.com/mqrescue/mqrescue/internal/body/withheld"
	"github.com/mqrescue/mqrescue/internal/parallel"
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
	finder  busheader.Finder
	bodies  dump.Column
	scratch []byte
	focus   bodypath.Focus
	null    []bool
	met     map[foundValue]bool
}

var readers parallel.Pool[Reader]

// Each calls use on the messages of b's rows, with a Reader for them. The
// message is valid only during the call, and has its body only if withBodies is set.
// After an error, which comes from reading b, use has not been called.
func Each(b *dump.Block, withBodies bool, use func(r *Reader, i int, m *dump.Message)) error {
	headers, err := b.Headers()
	if err != nil {
		return err
	}
	r, rows, stored := readers.Get(), b.Rows(), false
	defer func() { readers.Put(r, cap(r.bodies.Data)+cap(r.scratch)) }()
	for i := 0; i < len(rows) && withBodies && !stored; i++ {
		stored = len(headers[i].Body) != int(rows[i].Size)
	}
	if stored {
		if err := b.ReadColumn(dump.Bodies, &r.bodies); err != nil {
			return err
		}
	}
	var m dump.Message
	for i, row := range rows {
		m = headers[i]
		if stored {
			m.Body = r.bodies.At(int(row.Index))
		}
		use(r, i, &m)
	}
	return nil
}

// Map calls f on several blocks at once, and yields the results in order.
func Map[T any](blocks iter.Seq2[*dump.Block, error], f func(*dump.Block) (T, error)) iter.Seq2[T, error] {
	return parallel.Map(blocks, parallel.Budget, (*dump.Block).Size, f)
}

// Kind returns the kind of m's body. For a redacted message it is that of the original.
func (r *Reader) Kind(m *dump.Message) readable.Kind {
	if summary, ok := withheld.Read(m.Extension); ok && m.Origin.Redacted {
		return readable.Kind(summary.Kind)
	}
	return r.decoder.Open(Body(m)).Kind
}

// AppendJSON is [readable.Decoder.AppendJSON] for a message.
func (r *Reader) AppendJSON(out []byte, m *dump.Message, t *dump.Traits) ([]byte, error) {
	if t.Encrypted {
		return append(out, "null"...), errEncrypted
	}
	return r.decoder.AppendJSON(out, r.decoder.Open(Body(m)))
}

var errEncrypted = errors.New("the body is encrypted")

// walk visits the values of a body, and says why it could not visit them all.
func (r *Reader) walk(m *dump.Message, t *dump.Traits, focus *bodypath.Focus, visit func(bodypath.Value) bool) error {
	if t.Encrypted && !t.WCF { // Cipher text may pass for anything. WCF's own encryption leaves some headers readable.
		return errEncrypted
	}
	err := r.decoder.WalkFor(focus, r.decoder.Open(Body(m)), visit)
	if t.Encrypted {
		return errEncrypted
	}
	return err
}
