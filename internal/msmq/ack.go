package msmq

import (
	"net/netip"
	"strings"
)

// AckKind tells the acknowledgments that travel as user messages apart.
type AckKind uint8

const (
	// NotAck is an application's message.
	NotAck AckKind = iota
	// OrderAck covers a transactional sequence up to a number, rejected messages included (MS-MQQB 2.2.4).
	OrderAck
	// FinalAck says that one transactional message was rejected or read (MS-MQQB 2.2.5).
	FinalAck
	// AdminAck tells a message's administration queue what became of it (MS-MQQB 3.1.7.15).
	AdminAck
)

const (
	orderQueuePath   = `\PRIVATE$\order_queue$`
	orderQueueNumber = 4
	orderAckLabel    = "QM Ordering Ack"
	orderAckBodySize = 36
)

// Ack is what an acknowledgment says.
type Ack struct {
	Kind  AckKind
	Class Class
	// Sequence is set for an OrderAck and a FinalAck.
	Sequence
	// Of is the message concerned, for a FinalAck and an AdminAck.
	Of MessageID
}

// Ack reads m as an acknowledgment. Its Kind is NotAck if m is none.
func (m *UserMessage) Ack() Ack {
	switch {
	case m.Class != ClassOrderAck && !m.Class.Arrived() && !m.Class.Negative():
		return Ack{}
	case m.Class != ClassOrderAck && !m.Destination.isOrderQueue():
		return Ack{Kind: AdminAck, Class: m.Class, Of: MessageIDFrom(m.CorrelationID)}
	case len(m.Body) < orderAckBodySize:
		return Ack{}
	}
	c := cursor{data: m.Body, size: len(m.Body)}
	ack := Ack{Kind: OrderAck, Class: m.Class, Sequence: Sequence{c.uint64(), c.uint32(), c.uint32()}}
	if m.Class != ClassOrderAck {
		ack.Kind, ack.Of = FinalAck, MessageID{c.guid(), c.uint32()}
	}
	return ack
}

func (q Queue) isOrderQueue() bool {
	if start := len(q.Direct) - 2*len(orderQueuePath); start >= 0 {
		return strings.EqualFold(q.Direct[start:].String(), orderQueuePath)
	}
	return q.Kind == PrivateQueue && q.Number == orderQueueNumber
}

// OrderQueue names the queue that takes the OrderAcks and FinalAcks for a sender at that address.
func OrderQueue(sender netip.Addr) Queue {
	return Queue{Kind: DirectQueue, Direct: AppendText(nil, "TCP:"+sender.Unmap().WithZone("").String()+orderQueuePath)}
}

// Message returns the packet that carries the acknowledgment to a queue. The caller sets
// its ID and SentTime, and for an AdminAck the delivery mode of the original message.
func (a Ack) Message(to Queue) UserMessage {
	m := UserMessage{Destination: to, Class: a.Class, TimeToReachQueue: Infinite, TimeToBeReceived: Infinite}
	if a.Kind == AdminAck {
		m.CorrelationID = a.Of.Bytes()
		return m
	}
	of := a.Of.Bytes()
	m.Label, m.Body = AppendText(nil, orderAckLabel), append(a.append(nil), of[:]...)
	m.Recoverable = a.Kind == FinalAck
	return m
}
