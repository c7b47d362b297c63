package files

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"iter"
	"maps"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/body/busheader"
	"github.com/mqrescue/mqrescue/internal/source/content"
	"github.com/mqrescue/mqrescue/internal/text/jsonscan"
)

// WriteDecoded is [WriteJSONLines] for other tools: a line has its headers as an object, and its body as JSON.
// It counts the messages of which some part could not be read.
func WriteDecoded(w io.Writer, blocks iter.Seq2[*dump.Block, error], damaged func(error) error) (unread content.Unread, err error) {
	for d, err := range content.Map(blocks, decodeBlock) {
		if err != nil {
			err = damaged(err)
		} else {
			err = d.writeTo(w)
			unread.Merge(d.unread)
		}
		if err != nil {
			return unread, err
		}
	}
	return unread, nil
}

// decodedBlock holds the lines of the messages before next.
type decodedBlock struct {
	*dump.Block
	lines  *bytes.Buffer
	next   int
	unread content.Unread
}

// maxDecoded bounds the lines that wait to be written, since decompression can multiply a block.
const maxDecoded = 4 << 20

func decodeBlock(b *dump.Block) (*decodedBlock, error) {
	d := &decodedBlock{Block: b, lines: buffers.Get()}
	return d, d.decode(func() error { return nil })
}

// decode goes on from next for as long as there is room, or makeRoom makes some.
func (d *decodedBlock) decode(makeRoom func() error) (err error) {
	rows := d.Rows()
	readErr := content.Each(d.Block, true, func(r *content.Reader, i int, m *dump.Message) {
		if i != d.next || err != nil {
			return
		}
		if err = makeRoom(); err != nil || d.lines.Len() >= maxDecoded {
			return
		}
		d.next++
		if err = d.encode(r, m, rows[i].Traits); err != nil {
			err = unwritable(d.Block, rows[i], err)
		}
	})
	return cmp.Or(readErr, err)
}

func (d *decodedBlock) writeTo(w io.Writer) (err error) {
	flush := func() error {
		_, err := d.lines.WriteTo(w)
		return err
	}
	if d.next < d.Len() {
		err = d.decode(flush)
	}
	if err == nil {
		err = flush()
	}
	d.lines.Reset()
	buffers.Put(d.lines, d.lines.Cap())
	d.Release()
	return err
}

func (d *decodedBlock) encode(r *content.Reader, m *dump.Message, t *dump.Traits) error {
	m.Unknown = clearOfDecodedKeys(m.Unknown)
	if err := encodeKeys(d.lines, m, t); err != nil {
		return err
	}
	headers, headersFault := r.Headers(m)
	line := appendHeaders(append(d.lines.AvailableBuffer(), `,"headers":`...), headers.All)
	line, bodyFault := r.AppendJSON(append(line, `,"content":`...), m, t)
	if fault := cmp.Or(bodyFault, headersFault); fault != nil {
		d.unread.Add(fault)
		line = appendString(append(line, `,"unread":`...), fault.Error())
	}
	d.lines.Write(append(line, "}\n"...))
	return nil
}

// clearOfDecodedKeys renames the keys of a JSON input that a decoded line has a use of its own for.
func clearOfDecodedKeys(unknown map[string]json.RawMessage) map[string]json.RawMessage {
	for _, key := range [...]string{"headers", "content", "unread"} {
		if value, taken := unknown[key]; taken {
			unknown = maps.Clone(unknown)
			unknown["input_"+key] = value
			delete(unknown, key)
		}
	}
	return unknown
}

// appendHeaders gives a repeated name an array.
func appendHeaders(out []byte, headers []busheader.Header) []byte {
	values := make(map[string][]string, len(headers))
	for _, h := range headers {
		values[h.Name] = append(values[h.Name], h.Value)
	}
	out = append(out, '{')
	for i, h := range headers {
		all := values[h.Name]
		if all == nil {
			continue
		}
		if i > 0 {
			out = append(out, ',')
		}
		out = appendStrings(append(appendString(out, h.Name), ':'), all)
		delete(values, h.Name)
	}
	return append(out, '}')
}

func appendStrings(out []byte, texts []string) []byte {
	if len(texts) == 1 {
		return appendString(out, texts[0])
	}
	separator := byte('[')
	for _, text := range texts {
		out, separator = appendString(append(out, separator), text), ','
	}
	return append(out, ']')
}

func appendString(out []byte, text string) []byte {
	return append(jsonscan.AppendEscaped(append(out, '"'), bytes.ToValidUTF8([]byte(text), []byte("\uFFFD"))), '"')
}
