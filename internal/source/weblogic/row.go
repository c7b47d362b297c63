package weblogic

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/jms"
	"github.com/mqrescue/mqrescue/internal/source/weblogic/jolokia"
	"github.com/mqrescue/mqrescue/internal/source/weblogic/xmltree"
)

// row is WebLogic's JMSMessageInfo, as Jolokia writes it.
type row struct {
	Handle, State               *jolokia.Long
	SequenceNumber, MessageSize jolokia.Long
	BodyIncluded                *jolokia.Bool
	MessageXMLText              string
	DestinationName             string
	XidString, ConsumerID       string
}

func (r *row) intact() bool {
	return r.Handle != nil && r.State != nil && !jolokia.Shortened(r.MessageXMLText, r.DestinationName, r.XidString, r.ConsumerID)
}

func (r *row) decode() (dump.Message, error) {
	text := strings.TrimLeft(r.MessageXMLText, filler)
	for n := sectionLength(text); n > 0; n = sectionLength(text) {
		text = strings.TrimLeft(text[n:], filler)
	}
	if !startsElement(text, "<", messageElement) {
		return dump.Message{}, fmt.Errorf("its MessageXMLText is no %s", messageElement)
	}
	e, err := xmltree.Parse(text, jms.XML)
	if err != nil {
		return dump.Message{}, fmt.Errorf("its XML: %w", err)
	}
	return decode(e)
}

// message joins a row of a page to the reply that holds its body.
func (c *Cursor) message(listed row, reply jolokia.Reply, position int64) (dump.Message, error) {
	m, err := withBody(listed, reply)
	if err != nil {
		name := fmt.Sprintf("message %d", position)
		if headers, _ := listed.decode(); headers.ID != "" {
			name += fmt.Sprintf(" (%s)", headers.ID)
		}
		return dump.Message{}, c.damage(1, fmt.Errorf("%s is missing: %w", name, err))
	}
	d := c.destination
	m.State = jms.StateName(uint32(*listed.State))
	if m.Destination == "" {
		m.Destination = cmp.Or(listed.DestinationName, d.Name)
		m.JMS.Absent = append(m.JMS.Absent, jms.Destination)
	}
	m.JMS.Consumer, m.JMS.Transaction = listed.ConsumerID, listed.XidString
	m.JMS.Sequence, m.JMS.Size = int64(listed.SequenceNumber), int64(listed.MessageSize)
	m.Origin = dump.Origin{File: d.URL, Machine: d.agent.host, Queue: d.Name}
	return m, nil
}

func withBody(listed row, reply jolokia.Reply) (dump.Message, error) {
	if reply.Status == 0 {
		return dump.Message{}, errors.New("the batch of replies ended before its body")
	}
	var full *row
	switch err := reply.Decode(&full); {
	case err != nil:
		return dump.Message{}, err
	case full == nil:
		return dump.Message{}, errors.New("the server no longer has it; it was probably consumed or expired during the dump")
	case !full.intact():
		return dump.Message{}, jolokia.ErrShortened
	case *full.Handle != *listed.Handle:
		return dump.Message{}, errors.New("the server answered with another message")
	case full.BodyIncluded != nil && !bool(*full.BodyIncluded):
		return dump.Message{}, errors.New("the server left out its body")
	}
	return full.decode()
}
