//go:build amd64 || arm64

package mqrt

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"
	"unsafe"
)

// Actions of MQReceiveMessageByLookupId.
const (
	peekCurrent    = 0x40000010
	peekNext       = 0x40000011
	peekFirst      = 0x40000014
	receiveCurrent = 0x40000020
)

const (
	// maxBuffer is twice the largest message that MSMQ stores.
	maxBuffer = 8 << 20
	// maxAttempts lets a service complain about every property in turn.
	maxAttempts = 64
)

type queue struct {
	service *service
	handle  uintptr
	request properties

	// fields are the properties that the service has not refused. They fill message.
	fields  []*field
	message Message
	// refused holds the ids of the others.
	refused []uint32
}

func (q *queue) Close() error { return q.service.call("MQCloseQueue", q.handle) }

func (q *queue) First() (uint64, error)         { return q.seek(0, peekFirst) }
func (q *queue) Next(id uint64) (uint64, error) { return q.seek(id, peekNext) }

func (q *queue) Has(id uint64) error {
	_, err := q.seek(id, peekCurrent)
	return err
}

func (q *queue) Remove(id uint64) error {
	_, err := q.seek(id, receiveCurrent)
	return err
}

// seek asks for the lookup id alone, so that no buffer can be too small.
func (q *queue) seek(id uint64, action uintptr) (uint64, error) {
	defer q.request.reset()
	q.request.scalar(propLookupID, vtUI8, 0)
	err := q.read(id, action)
	return q.request.values[0].value, err
}

func (q *queue) read(id uint64, action uintptr) error {
	return q.service.call("MQReceiveMessageByLookupId", q.handle, uintptr(id), action,
		uintptr(unsafe.Pointer(q.request.list())), 0, 0, 0)
}

func (q *queue) Peek(id uint64) (*Message, error) {
	if q.fields == nil {
		q.fields = fieldsOf(&q.message)
	}
	for range maxAttempts {
		again, err := q.tryPeek(id)
		if err != nil {
			return nil, err
		}
		if !again {
			m := q.message
			m.LookupID, m.RawLabel = id, rawLabel(m.Label)
			return &m, nil
		}
	}
	return nil, fmt.Errorf("the service still refuses to return the message after %d attempts", maxAttempts)
}

// rawLabel recovers the UTF-16LE of a label with an unpaired surrogate, which Go keeps as invalid UTF-8.
func rawLabel(label string) (raw []byte) {
	if utf8.ValidString(label) {
		return nil
	}
	units, _ := syscall.UTF16FromString(label) // It was cut at the first NUL.
	for _, unit := range units[:len(units)-1] {
		raw = binary.LittleEndian.AppendUint16(raw, unit)
	}
	return raw
}

// tryPeek reads the message, or adjusts the request to the service's complaint and asks to be called again.
func (q *queue) tryPeek(id uint64) (again bool, err error) {
	defer q.request.reset()
	q.message = *NewMessage()
	starts := make([]int, len(q.fields), len(q.fields)+1)
	for i, f := range q.fields {
		starts[i] = len(q.request.ids)
		f.ask(&q.request)
	}
	starts = append(starts, len(q.request.ids))

	err = q.read(id, peekCurrent)
	code := codeOf(err)
	// The result may be only a warning, or a general complaint about properties, with the cause in a status.
	short := code.shortBuffer() || (err == nil || code.aboutProperties()) && slices.ContainsFunc(q.request.statuses, Code.shortBuffer)
	if err != nil && !short {
		if code.refusesRequest() && q.dropRefused(id, starts) {
			return true, nil
		}
		return false, err
	}
	// Lengths are checked after a success too: a cut body must never pass for a whole one.
	if grown, tooLarge := q.grow(starts); grown || tooLarge != nil {
		return grown, tooLarge
	}
	if short {
		if q.growBlindly() {
			return true, nil
		}
		return false, cmp.Or(err, error(errBufferOverflow))
	}
	return false, q.take(starts)
}

func (q *queue) take(starts []int) error {
	q.message.Withheld = slices.Clone(q.refused)
	for i, f := range q.fields {
		status := q.refusal(starts[i], starts[i+1])
		switch {
		case status == 0:
			f.take(q.request.values[starts[i]:])
		case f.essential():
			return fmt.Errorf("the service withheld message property %d: %w", f.id, status)
		default:
			q.message.Withheld = append(q.message.Withheld, f.id)
		}
	}
	return nil
}

// refusal returns the status with which the service rejected or passed over one of these properties.
func (q *queue) refusal(from, to int) Code {
	const illegal, ignored, unsupported = 0x400E0002, 0x400E0003, 0x400E0004
	for _, status := range q.request.statuses[from:to] {
		if status.failed() && !status.shortBuffer() || status == illegal || status == ignored || status == unsupported {
			return status
		}
	}
	return 0
}

// dropRefused stops asking for the properties that the service refused. If the
// statuses name none, it finds them by adding the properties to a request one at a time.
func (q *queue) dropRefused(id uint64, starts []int) bool {
	var kept []*field
	for i, f := range q.fields {
		if f.essential() || q.refusal(starts[i], starts[i+1]) == 0 {
			kept = append(kept, f)
		}
	}
	if len(kept) == len(q.fields) {
		kept = nil
		for _, f := range q.fields {
			if kept = append(kept, f); !f.essential() && q.refuses(id, kept) {
				kept = kept[:len(kept)-1]
			}
		}
	}
	for _, f := range q.fields {
		if !slices.Contains(kept, f) {
			q.refused = append(q.refused, f.id)
		}
	}
	dropped := len(kept) < len(q.fields)
	q.fields = kept
	return dropped
}

func (q *queue) refuses(id uint64, fields []*field) bool {
	q.request.reset()
	for _, f := range fields {
		f.ask(&q.request)
	}
	return codeOf(q.read(id, peekCurrent)).refusesRequest() && !slices.ContainsFunc(q.request.statuses, Code.shortBuffer)
}

// grow enlarges every buffer whose length property says that it was too small.
func (q *queue) grow(starts []int) (grown bool, err error) {
	for i, f := range q.fields {
		if f.size == 0 {
			continue
		}
		needed := q.request.values[starts[i]+1].number()
		if needed > maxBuffer {
			return false, fmt.Errorf("message property %d claims a length of %d, over the limit of %d", f.id, needed, maxBuffer)
		}
		if needed > f.size {
			f.size, grown = needed, true
		}
	}
	return grown, nil
}

// growBlindly enlarges every buffer, for a service that reports a short one but not the length that it needs.
func (q *queue) growBlindly() (grown bool) {
	for _, f := range q.fields {
		limit := uint32(maxName)
		if f.id == propBody || f.id == propExtension || f.id == propCompoundMessage || f.id == propSOAPEnvelope {
			limit = maxBuffer
		}
		if f.size > 0 && f.size < limit && f.id != propLabel {
			f.size, f.announce, grown = min(4*f.size, limit), true, true
		}
	}
	return grown
}

func (q *queue) Send(m *Message, transactional bool) (ID, error) {
	const noTransaction, singleMessageTransaction = 0, 3
	if transactional {
		return q.send(m, singleMessageTransaction)
	}
	return q.send(m, noTransaction)
}

func (q *queue) send(m *Message, transaction uintptr) (ID, error) {
	defer q.request.reset()
	id := new(ID)
	if err := q.describe(m, id); err != nil {
		return ID{}, fmt.Errorf("%w: %w", err, Code(0xC00E0018))
	}
	err := q.service.call("MQSendMessage", q.handle, uintptr(unsafe.Pointer(q.request.list())), transaction)
	return *id, err
}

// describe lists the properties that a sender may set, and id, which the service fills in.
func (q *queue) describe(m *Message, id *ID) error {
	p := &q.request
	p.vector(propID, id[:])
	p.vector(propCorrelationID, slices.Clone(m.CorrelationID[:]))
	p.scalar(propPriority, vtUI1, uint64(m.Priority))
	p.scalar(propDelivery, vtUI1, uint64(m.Delivery))
	p.scalar(propAcknowledge, vtUI1, uint64(m.Acknowledge))
	p.scalar(propJournal, vtUI1, uint64(m.Journal))
	p.scalar(propAppSpecific, vtUI4, uint64(m.AppSpecific))
	p.scalar(propBodyType, vtUI4, uint64(m.BodyType))
	p.scalar(propSenderIDType, vtUI4, uint64(m.SenderIDType))
	if m.AuthLevel != 0 {
		p.scalar(propAuthLevel, vtUI4, uint64(m.AuthLevel))
		if m.HashAlg != 0 {
			p.scalar(propHashAlg, vtUI4, uint64(m.HashAlg))
		}
	}
	if Finite(m.TimeToReachQueue) {
		p.scalar(propTimeToReachQueue, vtUI4, uint64(m.TimeToReachQueue))
	}
	if Finite(m.TimeToBeReceived) {
		p.scalar(propTimeToBeReceived, vtUI4, uint64(m.TimeToBeReceived))
	}
	if len(m.Body) > 0 {
		p.vector(propBody, m.Body)
	}
	if len(m.Extension) > 0 {
		p.vector(propExtension, m.Extension)
	}
	response := uint32(propRespQueue)
	if strings.Contains(m.RespQueue, ",") || strings.HasPrefix(strings.ToUpper(m.RespQueue), "DL=") {
		response = propRespFormatName // Only this one takes a list.
	}
	for _, t := range []struct {
		id   uint32
		text string
	}{{propLabel, m.Label}, {propAdminQueue, m.AdminQueue}, {response, m.RespQueue}, {propDeadLetterQueue, m.DeadLetterQueue}} {
		if t.text == "" {
			continue
		}
		units, err := wide(t.text)
		if err != nil {
			return err
		}
		p.text(t.id, units)
	}
	return nil
}
