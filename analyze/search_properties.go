package analyze

import (
	"bytes"
	"strconv"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/body/readable"
)

func (s *blockScan) searchProperties() error {
	wantsJMS, wantsProperties := s.wants(fieldJMS), s.wants(fieldProperties)
	for i, row := range s.rows {
		o, jms := &s.outcome[i], row.Traits.JMS && wantsJMS
		if !jms && !wantsProperties || s.settled(o) {
			continue
		}
		m, err := s.header(i)
		if err != nil {
			return err
		}
		if wantsProperties {
			s.text = appendProperties(s.text[:0], m, row.Traits)
			s.searchDecoded(o, fieldProperties, s.text)
		}
		if jms && m.JMS != nil {
			s.text = appendJMS(s.text[:0], m.JMS)
			s.searchDecoded(o, fieldJMS, s.text)
		}
	}
	return nil
}

// separator is no UTF-8, so no pattern can reach from one value into the next.
const separator = 0xFF

func appendValues(out []byte, values ...string) []byte {
	for _, value := range values {
		out = append(append(out, value...), separator)
	}
	return out
}

// appendProperties appends the values that show prints above a body, and that are in no other field.
func appendProperties(out []byte, m *dump.Message, t *dump.Traits) []byte {
	out = appendValues(out, m.ID, m.CorrelationID, m.State, t.Action, t.Source, m.Origin.Sender, m.Origin.Receiver, readable.TypeName(m.BodyType))
	for _, number := range [...]uint32{m.AppSpecific, m.BodyType, uint32(m.Class)} {
		if number != 0 {
			out = append(strconv.AppendUint(out, uint64(number), 10), separator)
		}
	}
	for _, moment := range [...]time.Time{m.Sent, m.Expires} {
		if moment.IsZero() {
			continue
		}
		// Tables for people have a space where JSON has the T.
		start := len(out)
		out = append(moment.UTC().AppendFormat(out, time.RFC3339Nano), separator)
		out = append(out, out[start:]...)
		out[bytes.LastIndexByte(out, 'T')] = ' '
	}
	return out
}

func appendJMS(out []byte, j *dump.JMS) []byte {
	out = appendValues(out, j.Type, j.Consumer, j.Transaction)
	for _, values := range [...][]dump.JMSValue{j.Properties, j.Destination, j.ReplyTo, j.Literal} {
		for _, v := range values {
			out = appendValues(out, v.Name, v.Value)
		}
	}
	for _, markup := range j.Unknown {
		out = appendValues(out, markup.Attributes, markup.XML)
	}
	return out
}
