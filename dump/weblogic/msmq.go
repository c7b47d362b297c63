package weblogic

import (
	"encoding/base64"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/jms"
)

// adopt makes a JMS message of one that has no JMS part. A JSON Lines record
// with a JMS id or state is one already.
func (e *encoder) adopt() error {
	m := &e.m
	m.JMS = &dump.JMS{BodyKind: jms.Text}
	if m.MSMQ == nil && (strings.HasPrefix(m.ID, "ID:") || m.State != "") {
		m.JMS.Properties = msmqProperties(&dump.Message{Label: m.Label, Extension: m.Extension})
		return nil
	}
	e.remarks[convertedFromMSMQ] = true
	m.JMS.BodyKind, m.JMS.Properties = jms.Bytes, msmqProperties(m)
	if m.MSMQ != nil {
		others, err := json.Marshal(m.MSMQ)
		if err != nil {
			return err
		}
		m.JMS.Properties = append(m.JMS.Properties, dump.JMSValue{Name: "MSMQ_Properties", Type: jms.String, Value: string(others)})
	}
	// WebLogic's import is believed to parse the id, and knows no format names.
	m.ID, m.Destination, m.ResponseQueue = "", "", ""
	return nil
}

func msmqProperties(m *dump.Message) []dump.JMSValue {
	var properties []dump.JMSValue
	add := func(name, valueType, value, unset string) {
		if value != unset {
			properties = append(properties, dump.JMSValue{Name: "MSMQ_" + name, Type: valueType, Value: value})
		}
	}
	add("ID", jms.String, m.ID, "")
	add("Label", jms.String, m.Label, "")
	add("Destination", jms.String, m.Destination, "")
	add("ResponseQueue", jms.String, m.ResponseQueue, "")
	add("AdminQueue", jms.String, m.AdminQueue, "")
	add("Transactional", jms.Boolean, strconv.FormatBool(m.Transactional), "false")
	add("Class", jms.Int, strconv.Itoa(int(m.Class)), "0")
	add("AppSpecific", jms.Long, strconv.FormatUint(uint64(m.AppSpecific), 10), "0")
	add("BodyType", jms.Long, strconv.FormatUint(uint64(m.BodyType), 10), "0")
	add("Extension", jms.String, base64.StdEncoding.EncodeToString(m.Extension), "")
	return properties
}
