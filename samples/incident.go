package samples

import (
	"fmt"
	"io"
	"net/netip"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/source/capture/synthcap"
)

const (
	// oldServer is the address that the queue server has moved away from.
	oldServer = "192.0.2.10"

	// Each sender stays within MSMQ's window of 64 unacknowledged messages.
	messagesPerSender = 40
	firstOrder        = 1001
)

// writeIncident writes a capture in which three web servers still send to the
// old queue server. It takes their bytes but acknowledges no message, then
// resets the connections, and answers no further attempt.
func writeIncident(out io.Writer) error {
	w := synthcap.NewWriter(out, time.Date(2025, time.March, 14, 2, 7, 0, 0, time.UTC))
	server := netip.MustParseAddrPort(oldServer + ":1801")
	var sessions []*synthcap.Session
	for _, client := range []string{"192.0.2.21:49701", "192.0.2.22:50112", "192.0.2.23:51877"} {
		sessions = append(sessions, w.Session(netip.MustParseAddrPort(client), server))
	}
	sequence := make([]uint32, len(sessions))
	for i := range messagesPerSender * len(sessions) {
		sender := i % len(sessions)
		w.Now = w.Now.Add(150 * time.Millisecond)
		m := incidentMessage(i)
		sentAt(&m, w.Now.Truncate(time.Second))
		if m.Transactional {
			sequence[sender]++
			m.MSMQ.Transaction = ownTransaction(sequence[sender])
		}
		sessions[sender].Send(m)
		sessions[sender].Server.Acknowledge()
	}
	w.Now = w.Now.Add(2 * time.Second)
	for _, s := range sessions {
		s.Server.Reset()
	}
	for _, s := range sessions {
		w.Now = w.Now.Add(time.Second)
		w.Unanswered(netip.AddrPortFrom(s.Client.Address.Addr(), s.Client.Address.Port()+1), server)
	}
	return w.Flush()
}

// ownTransaction makes a message the only one of its transaction, and the given one of its sender's sequence.
func ownTransaction(number uint32) *dump.MSMQTransaction {
	return &dump.MSMQTransaction{
		ID: number, First: true, Last: true, SequenceID: 1<<32 | 1, Number: number, Previous: number - 1,
	}
}

func incidentMessage(i int) dump.Message {
	const orders, invoices = 3, 1 // of every five messages; the fifth is an audit record
	number := firstOrder + i/5*orders + min(i%5, orders-1)
	switch {
	case i%5 < orders:
		return awkward(orderMessage(oldServer, number), number)
	case i%5 < orders+invoices:
		return invoiceMessage(oldServer, number)
	}
	m := newMessage(oldServer, "audit", fmt.Sprint("audit ", number))
	m.Body = auditBody(fmt.Sprintf("Order %d sent to %s", number, oldServer))
	return m
}

func newMessage(host, queue, label string) dump.Message {
	return dump.Message{Label: label, Destination: formatName(host, queue), Priority: dump.DefaultPriority, Recoverable: true}
}

func orderMessage(host string, number int) dump.Message {
	return wcfMessage(host, "orders", fmt.Sprint("order ", number), orderCall(number))
}

func invoiceMessage(host string, number int) dump.Message {
	return wcfMessage(host, "billing", fmt.Sprint("invoice ", number), invoiceCall(number))
}

// awkward gives a few orders a body that replacing bytes would damage or miss.
func awkward(m dump.Message, number int) dump.Message {
	address, order := uri(oldServer, "orders"), orderCall(number)
	switch number - firstOrder {
	case 11:
		m.Label += " (signed)"
		m.Body = signedBody(address, order)
	case 23:
		m.Label += " (sessiongram)"
		m.Body = sessiongram(address, order, call{"IOrders", "Confirm", order.parameters[:2]})
	case 37:
		m.Label += " (UTF-16 text)"
		m.Body = utf16Body(address, order)
	case 52:
		m.Label += " (address in the payload)"
		order.parameters = append(order.parameters, "note", "first tried at "+address)
		m.Body = binaryBody(address, address, order)
	}
	return m
}
