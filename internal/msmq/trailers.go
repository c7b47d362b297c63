package msmq

import "encoding/binary"

// Debug is the DebugHeader, MS-MQMQ 2.2.20.8.
type Debug struct {
	// ReportQueue is a public queue, or null.
	ReportQueue GUID
}

// SOAP is the SoapHeader, MS-MQMQ 2.2.20.7.
type SOAP struct {
	Header, Body Text
}

// MultiQueue is the MultiQueueFormatHeader, MS-MQMQ 2.2.20.1.
type MultiQueue struct {
	Destinations, Admins, Responses []Queue
	Signature                       []byte
}

const (
	sectionDestinations = 100
	sectionAdmins       = 200
	sectionResponses    = 300
	sectionSignature    = 350
	sectionSOAPHeader   = 800
	sectionSOAPBody     = 900

	// maxListedQueues bounds the memory that a MultiQueueFormatHeader can claim.
	maxListedQueues = 4096
)

// decodeLastHeaders reads the SoapHeader and the MultiQueueFormatHeader, as far as the UserHeader's
// flags announce them. It reads with ahead, and moves c past each header that could be read.
func (m *UserMessage) decodeLastHeaders(c, ahead *cursor, flags uint32) {
	if flags&userSOAP != 0 {
		m.SOAP = commit(c, ahead, &SOAP{decodeSection(ahead, sectionSOAPHeader), decodeSection(ahead, sectionSOAPBody)})
	}
	if flags&userMultiQueue != 0 {
		m.MultiQueue = commit(c, ahead, decodeMultiQueue(ahead))
	}
}

// commit moves c up to ahead and returns the header, unless reading it failed.
func commit[T any](c, ahead *cursor, header *T) *T {
	if ahead.err != nil {
		return nil
	}
	ahead.align()
	c.offset = ahead.offset
	return header
}

// decodeDebug reads the DebugHeader, if there is one, in the manner of decodeLastHeaders.
func (m *UserMessage) decodeDebug(c, ahead *cursor) {
	if baseFlags(c.data)&baseDebug == 0 {
		return
	}
	var debug Debug
	if ahead.uint32()&3 != 0 {
		debug.ReportQueue = ahead.guid()
	}
	m.Debug = commit(c, ahead, &debug)
}

// decodeSection reads half a SoapHeader, with or without padding before it.
func decodeSection(c *cursor, id uint16) Text {
	if padded := *c; c.offset%4 != 0 {
		padded.align()
		if padded.uint16() == id {
			c.align()
		}
	}
	if uint16(c.uint32()) != id {
		c.fail("wrong SOAP section")
	}
	return c.text(2 * uint64(c.uint32()))
}

func decodeMultiQueue(c *cursor) *MultiQueue {
	m := &MultiQueue{
		Destinations: decodeQueueList(c, sectionDestinations),
		Admins:       decodeQueueList(c, sectionAdmins),
		Responses:    decodeQueueList(c, sectionResponses),
	}
	if uint16(c.uint32()) != sectionSignature {
		c.fail("wrong multi-queue section")
	}
	m.Signature = c.bytes(uint64(c.uint32()))
	return m
}

func decodeQueueList(c *cursor, id uint16) (queues []Queue) {
	start := c.offset
	size, section, count := c.uint32(), uint16(c.uint32()), c.uint32()
	if section != id || count > maxListedQueues {
		c.fail("wrong multi-queue section")
	}
	for ; count > 0 && c.err == nil; count-- {
		queues = append(queues, decodeListedQueue(c))
	}
	c.bytes(uint64(size) - uint64(c.offset-start)) // a size that is too small wraps, and fails
	c.align()
	return queues
}

func decodeListedQueue(c *cursor) Queue {
	q := Queue{Kind: QueueKind(min(c.uint16(), 0xFF))}
	switch q.Kind {
	case DirectQueue:
		scan := *c
		for scan.uint16() != 0 {
			continue
		}
		q.Direct = c.text(uint64(max(scan.offset-c.offset, 2)))
	case PublicQueue, PrivateQueue, DistributionList:
		c.align()
		q.GUID = c.guid()
		if q.Kind == PrivateQueue {
			q.Number = c.uint32()
		}
	default:
		c.fail("invalid queue type")
	}
	return q
}

func (m *UserMessage) appendTrailers(b []byte, start int) []byte {
	switch {
	case m.Debug == nil:
	case m.Debug.ReportQueue.IsZero():
		b = append32(b, 0)
	default:
		b = append(append32(b, 1), m.Debug.ReportQueue[:]...)
	}
	if m.SOAP != nil {
		b = appendSection(b, start, sectionSOAPHeader, m.SOAP.Header)
		b = appendSection(b, start, sectionSOAPBody, m.SOAP.Body)
	}
	if q := m.MultiQueue; q != nil {
		b = appendQueueList(b, start, sectionDestinations, q.Destinations)
		b = appendQueueList(b, start, sectionAdmins, q.Admins)
		b = appendQueueList(b, start, sectionResponses, q.Responses)
		b = pad(append(append32(b, sectionSignature, uint32(len(q.Signature))), q.Signature...), start)
	}
	return append(b, m.Trailing...)
}

func appendSection(b []byte, start int, id uint32, text Text) []byte {
	return pad(text.appendTerminated(append32(b, id, uint32(len(text)/2+1))), start)
}

func appendQueueList(b []byte, start int, id uint32, queues []Queue) []byte {
	header := len(b)
	b = append32(b, 0, id, uint32(len(queues)))
	for _, q := range queues {
		b = append16(b, uint16(q.Kind))
		if q.Kind == DirectQueue {
			b = q.Direct.appendTerminated(b)
			continue
		}
		b = append(pad(b, start), q.GUID[:]...)
		if q.Kind == PrivateQueue {
			b = append32(b, q.Number)
		}
	}
	b = pad(b, start)
	binary.LittleEndian.PutUint32(b[header:], uint32(len(b)-header))
	return b
}
