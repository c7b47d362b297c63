package samples

import (
	"encoding/json"
	"fmt"
	"io"
	"net/netip"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/source/capture/synthcap"
)

// record has the few JSON Lines keys that a collecting script would write.
type record struct {
	ID            string     `json:"id"`
	Label         string     `json:"label"`
	Destination   string     `json:"destination"`
	ResponseQueue string     `json:"response_queue,omitempty"`
	Sent          time.Time  `json:"sent"`
	Expires       time.Time  `json:"expires,omitzero"`
	Priority      uint8      `json:"priority"`
	Transactional bool       `json:"transactional,omitempty"`
	BodyType      uint32     `json:"body_type,omitempty"`
	MSMQ          *dump.MSMQ `json:"msmq,omitempty"`
	Extension     []byte     `json:"extension,omitempty"`
	Body          []byte     `json:"body"`
}

func writeBacklog(out io.Writer) error {
	lines := json.NewEncoder(out)
	for _, m := range backlogMessages() {
		err := lines.Encode(record{m.ID, m.Label, m.Destination, m.ResponseQueue, m.Sent, m.Expires, m.Priority, m.Transactional, m.BodyType, m.MSMQ, m.Extension, m.Body})
		if err != nil {
			return err
		}
	}
	return nil
}

// backlogMessages are what waits in a web server's outgoing queues before three servers change subnet.
func backlogMessages() []dump.Message {
	const billingServer, shippingServer = "192.0.2.11", "192.0.2.12"
	var messages []dump.Message
	for number := 2001; number <= 2012; number++ {
		messages = append(messages, orderMessage(oldServer, number))
		if number%2 == 0 {
			invoice := invoiceMessage(billingServer, number)
			invoice.ResponseQueue = formatName(oldServer, "receipts")
			messages = append(messages, invoice)
		}
		if number%3 == 0 {
			shipment := newMessage(shippingServer, "shipping", fmt.Sprint("shipment ", number))
			shipment.Body = fmt.Appendf(nil, `{"OrderId":%d}`, number)
			shipment.Extension = nServiceBusHeaders("replies@" + oldServer)
			messages = append(messages, shipment)
		}
	}
	sender := synthcap.ManagerID(netip.MustParseAddr("192.0.2.22"))
	start := time.Date(2025, time.March, 15, 22, 0, 0, 0, time.UTC)
	for i := range messages {
		m := &messages[i]
		m.ID = msmq.MessageID{Source: sender, Number: uint32(i + 1)}.String()
		sentAt(m, start.Add(time.Duration(i)*7*time.Minute))
	}
	return messages
}
