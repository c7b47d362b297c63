package files

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/segmentio/asm/base64"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/parallel"
)

// record is a line but for its body and unknown keys, which are appended.
type record struct {
	ID            string          `json:"id,omitempty"`
	Label         string          `json:"label,omitempty"`
	Destination   string          `json:"destination,omitempty"`
	ResponseQueue string          `json:"response_queue,omitempty"`
	AdminQueue    string          `json:"admin_queue,omitempty"`
	Via           string          `json:"via,omitempty"`
	To            string          `json:"to,omitempty"`
	Action        string          `json:"action,omitempty"`
	Sent          time.Time       `json:"sent,omitzero"`
	Expires       time.Time       `json:"expires,omitzero"`
	Priority      uint8           `json:"priority"`
	Recoverable   bool            `json:"recoverable"`
	Transactional bool            `json:"transactional"`
	CorrelationID string          `json:"correlation_id,omitempty"`
	AppSpecific   uint32          `json:"app_specific"`
	BodyType      uint32          `json:"body_type"`
	Class         uint16          `json:"class"`
	State         string          `json:"state,omitempty"`
	Acknowledged  json.RawMessage `json:"acknowledged,omitempty"`
	MSMQ          *dump.MSMQ      `json:"msmq,omitempty"`
	JMS           *dump.JMS       `json:"jms,omitempty"`
	Origin        dump.Origin     `json:"origin,omitzero"`
	OtherOrigin   dump.Origin     `json:"mqrescue_origin,omitzero"`
	Extension     []byte          `json:"extension,omitempty"`
}

// WriteJSONLines writes the messages of blocks, one on each line, and releases the blocks. It gives
// each error of reading to damaged, which returns nil to go on without that block.
func WriteJSONLines(w io.Writer, blocks iter.Seq2[*dump.Block, error], damaged func(error) error) error {
	for lines, err := range parallel.Map(blocks, parallel.Budget/2, (*dump.Block).Size, encodeBlock) {
		if err != nil {
			err = damaged(err)
		} else {
			_, err = w.Write(lines.Bytes())
			lines.Reset()
			buffers.Put(lines, lines.Cap())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

var buffers parallel.Pool[bytes.Buffer]

func encodeBlock(b *dump.Block) (*bytes.Buffer, error) {
	defer b.Release()
	messages, err := b.Messages()
	if err != nil {
		return nil, err
	}
	lines := buffers.Get()
	for i, row := range b.Rows() {
		if err := encodeRecord(lines, &messages[i], row.Traits); err != nil {
			return nil, unwritable(b, row, err)
		}
	}
	return lines, nil
}

func unwritable(b *dump.Block, row dump.Row, err error) error {
	return fmt.Errorf("%s: message %d cannot be written as JSON: %w", b.File(), b.First()+int64(row.Index)+1, err)
}

// writable returns t in UTC, unless only another zone gives it a year of four
// digits. .NET's last local time is such a time west of Greenwich.
func writable(t time.Time) time.Time {
	for _, minutes := range [...]int{0, -12 * 60, 12 * 60, -(24*60 - 1), 24*60 - 1} {
		zone := time.UTC
		if minutes != 0 {
			zone = time.FixedZone("", minutes*60)
		}
		if t = t.In(zone); t.Year() >= 0 && t.Year() <= 9999 {
			break
		}
	}
	return t
}

func encodeRecord(line *bytes.Buffer, m *dump.Message, t *dump.Traits) error {
	m.KeepIdentity() // The line may be edited.
	if err := encodeKeys(line, m, t); err != nil {
		return err
	}
	line.WriteString(`,"body":"`)
	size := base64.StdEncoding.EncodedLen(len(m.Body))
	line.Grow(size + len("\"}\n"))
	body := line.AvailableBuffer()[:size]
	base64.StdEncoding.Encode(body, m.Body)
	line.Write(body)
	line.WriteString("\"}\n")
	return nil
}

// encodeKeys writes a line up to its body.
func encodeKeys(line *bytes.Buffer, m *dump.Message, t *dump.Traits) error {
	r := record{
		ID: m.ID, Label: m.Label, Destination: m.Destination, ResponseQueue: m.ResponseQueue, AdminQueue: m.AdminQueue,
		Via: t.Via, To: t.To, Action: t.Action, Sent: writable(m.Sent), Expires: writable(m.Expires),
		Priority: m.Priority, Recoverable: m.Recoverable, Transactional: m.Transactional, CorrelationID: m.CorrelationID,
		AppSpecific: m.AppSpecific, BodyType: m.BodyType, Class: m.Class, State: m.State,
		MSMQ: m.MSMQ, JMS: m.JMS, Origin: m.Origin, Extension: m.Extension,
		Acknowledged: json.RawMessage([...]string{"", "true", "false", `"rejected"`}[m.Acknowledged%4]),
	}
	if _, taken := m.Unknown["origin"]; taken {
		r.Origin, r.OtherOrigin = dump.Origin{}, r.Origin
	}
	encoder := json.NewEncoder(line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(&r); err != nil {
		return err
	}
	line.Truncate(line.Len() - len("}\n"))
	for _, key := range slices.Sorted(maps.Keys(m.Unknown)) {
		line.WriteByte(',')
		if err := encoder.Encode(key); err != nil {
			return err
		}
		line.Truncate(line.Len() - len("\n"))
		line.WriteByte(':')
		if err := json.Compact(line, m.Unknown[key]); err != nil {
			return err
		}
	}
	return nil
}
