package weblogic

import (
	"encoding/base64"
	"encoding/json"
	"strconv"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/jms"
)

// adopt turns the encoder's MSMQ message into a JMS Bytes message.
func (e *encoder) adopt() error {
	m := &e.m
	e.remarks[convertedFromMSMQ] = true
	m.JMS = &dump.JMS{BodyKind: jms.Bytes, Properties: msmqProperties(m)}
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
