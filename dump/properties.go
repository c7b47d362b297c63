package dump

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/mqrescue/mqrescue/internal/archive"
)

// The properties and origins sections hold one entry a message: a mask of the
// fields that are present, then those fields in the order of their bits.

const (
	hasCorrelationID = 1 << iota
	hasAppSpecific
	hasBodyType
	hasSentNanoseconds
	hasExpiresNanoseconds
	hasMSMQ
	hasJMS
	hasUnknown
)

func belowMillisecond(t time.Time) uint64 { return uint64(t.Nanosecond() % 1e6) }

func encodeProperties(messages []Message) ([]byte, error) {
	var b []byte
	var all uint64
	for i := range messages {
		m := &messages[i]
		numbers := [...]uint64{uint64(m.AppSpecific), uint64(m.BodyType), belowMillisecond(m.Sent), belowMillisecond(m.Expires)}
		mask := bit(m.CorrelationID != "", hasCorrelationID) | bit(m.MSMQ != nil, hasMSMQ) |
			bit(m.JMS != nil, hasJMS) | bit(len(m.Unknown) > 0, hasUnknown)
		for k, number := range numbers {
			mask |= bit(number != 0, hasAppSpecific<<k)
		}
		all |= mask
		b = binary.AppendUvarint(b, mask)
		if m.CorrelationID != "" {
			b = archive.AppendBytes(b, m.CorrelationID)
		}
		for _, number := range numbers {
			if number != 0 {
				b = binary.AppendUvarint(b, number)
			}
		}
		var errs [3]error
		b, errs[0] = appendJSON(b, mask&hasMSMQ != 0, m.MSMQ)
		b, errs[1] = appendJSON(b, mask&hasJMS != 0, m.JMS)
		b, errs[2] = appendJSON(b, mask&hasUnknown != 0, m.Unknown)
		for _, err := range errs {
			if err != nil {
				return nil, fmt.Errorf("message %q cannot be stored: %w", m.ID, err)
			}
		}
	}
	if all == 0 {
		return nil, nil
	}
	return b, nil
}

func appendJSON[T *MSMQ | *JMS | map[string]json.RawMessage](b []byte, present bool, value T) ([]byte, error) {
	if !present {
		return b, nil
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return archive.AppendBytes(b, bytes.TrimSpace(text.Bytes())), err
}

// jsonReader decodes one kind of value, once for a run of equal ones.
type jsonReader[T *MSMQ | *JMS | map[string]json.RawMessage] struct {
	text  []byte
	value T
}

func (r *jsonReader[T]) read(c *archive.Cursor, present bool) (value T) {
	if !present {
		return value
	}
	text := c.Bytes()
	if r.text == nil || !bytes.Equal(text, r.text) {
		if json.Unmarshal(text, &value) != nil {
			c.Fail()
		}
		r.text, r.value = text, value
	}
	return r.value
}

func decodeProperties(section []byte, rows []Row, messages []Message) error {
	c := archive.Cursor{Rest: section}
	var (
		msmq    jsonReader[*MSMQ]
		jms     jsonReader[*JMS]
		unknown jsonReader[map[string]json.RawMessage]
	)
	for i := range messages {
		m := &messages[i]
		var mask uint64
		if len(section) > 0 {
			mask = c.Uint()
		}
		if mask&hasCorrelationID != 0 {
			m.CorrelationID = c.Text()
		}
		var numbers [4]uint64
		for k := range numbers {
			if mask&(hasAppSpecific<<k) != 0 {
				numbers[k] = c.Uint()
			}
		}
		m.AppSpecific, m.BodyType = uint32(numbers[0]), uint32(numbers[1])
		m.Sent, m.Expires = timeOf(rows[i].Sent, numbers[2]), timeOf(rows[i].byTimers, numbers[3])
		m.MSMQ = msmq.read(&c, mask&hasMSMQ != 0)
		m.JMS = jms.read(&c, mask&hasJMS != 0)
		m.Unknown = unknown.read(&c, mask&hasUnknown != 0)
	}
	return c.Err()
}

// originFields is an Origin as the origins section sees it. An entry holds the
// texts that differ from the entry before, then the differences of the numbers.
type originFields struct {
	texts   [6]string
	numbers [6]int64
}

func (o *Origin) fields() originFields {
	// Counting seconds from the zero time stores an absent one as zero.
	seconds := o.Time.Unix() - time.Time{}.Unix()
	return originFields{
		[...]string{o.File, o.Sender, o.Receiver, o.Machine, o.Queue, o.BodySHA256},
		[...]int64{o.Line, o.Frame, seconds, int64(o.Time.Nanosecond()), int64(o.LookupID), int64(bit(o.Outgoing, 1))},
	}
}

func (f *originFields) origin() Origin {
	o := Origin{
		File: f.texts[0], Sender: f.texts[1], Receiver: f.texts[2], Machine: f.texts[3], Queue: f.texts[4], BodySHA256: f.texts[5],
		Line: f.numbers[0], Frame: f.numbers[1], LookupID: uint64(f.numbers[4]), Outgoing: f.numbers[5] != 0,
	}
	if f.numbers[2] != 0 || f.numbers[3] != 0 {
		o.Time = time.Unix(f.numbers[2]+time.Time{}.Unix(), f.numbers[3]).UTC()
	}
	return o
}

func encodeOrigins(messages []Message) []byte {
	var b, entry []byte
	var previous originFields
	for i := range messages {
		current := messages[i].Origin.fields()
		var mask uint64
		entry = entry[:0]
		for k, text := range current.texts {
			if text != previous.texts[k] {
				mask |= 1 << k
				entry = archive.AppendBytes(entry, text)
			}
		}
		for k, number := range current.numbers {
			if number != previous.numbers[k] {
				mask |= 1 << (len(current.texts) + k)
				entry = binary.AppendVarint(entry, number-previous.numbers[k])
			}
		}
		b, previous = append(binary.AppendUvarint(b, mask), entry...), current
	}
	return appendOriginMarks(b, messages)
}

const (
	markCarved = 1 << iota
	markRedacted
	markUnacknowledged
)

// appendOriginMarks adds a second run of entries after the first. Most blocks need none.
func appendOriginMarks(b []byte, messages []Message) []byte {
	if !slices.ContainsFunc(messages, func(m Message) bool {
		return m.Origin.Carved || m.Origin.Redacted || m.Origin.Unacknowledged || m.Origin.Offset != 0 || m.Origin.Suspect != ""
	}) {
		return b
	}
	var previous int64
	for i := range messages {
		o := &messages[i].Origin
		b = binary.AppendUvarint(b, bit(o.Carved, markCarved)|bit(o.Redacted, markRedacted)|bit(o.Unacknowledged, markUnacknowledged))
		b = archive.AppendBytes(binary.AppendVarint(b, o.Offset-previous), o.Suspect)
		previous = o.Offset
	}
	return b
}

func decodeOriginMarks(c *archive.Cursor, messages []Message) {
	var offset int64
	for i := range messages {
		o, marks := &messages[i].Origin, c.Uint()
		offset += c.Int()
		o.Carved, o.Redacted, o.Offset, o.Suspect = marks&markCarved != 0, marks&markRedacted != 0, offset, c.Text()
		o.Unacknowledged = marks&markUnacknowledged != 0
	}
}

func decodeOrigins(section []byte, messages []Message) error {
	c := archive.Cursor{Rest: section}
	var current originFields
	for i := range messages {
		mask := c.Uint()
		for k := range current.texts {
			if mask&(1<<k) != 0 {
				current.texts[k] = c.Text()
			}
		}
		for k := range current.numbers {
			if mask&(1<<(len(current.texts)+k)) != 0 {
				current.numbers[k] += c.Int()
			}
		}
		messages[i].Origin = current.origin()
	}
	if len(c.Rest) > 0 {
		decodeOriginMarks(&c, messages)
	}
	return c.Err()
}

// encodeFingerprints returns a bit for each message, and then the fingerprints of those
// whose bit is set. It returns nil if no message has one.
func encodeFingerprints(messages []Message) (b []byte) {
	for i := range messages {
		if f := &messages[i].Origin.Fingerprint; !f.IsZero() {
			if b == nil {
				b = make([]byte, (len(messages)+7)/8)
			}
			b[i/8] |= 1 << (i % 8)
			b = append(b, f[:]...)
		}
	}
	return b
}

func decodeFingerprints(section []byte, messages []Message) error {
	if len(section) == 0 {
		return nil
	}
	c := archive.Cursor{Rest: section}
	present := c.Take(uint64(len(messages)+7) / 8)
	for i := 0; i < len(messages) && c.Err() == nil; i++ {
		if f := &messages[i].Origin.Fingerprint; present[i/8]&(1<<(i%8)) != 0 {
			copy(f[:], c.Take(uint64(len(f))))
		}
	}
	return c.Err()
}
