package dump

// JMS holds the headers and typed properties that [Message] has no field for.
//
// JMSMessageID, JMSCorrelationID, JMSDeliveryMode, JMSPriority, JMSTimestamp,
// JMSExpiration and the names of JMSDestination and JMSReplyTo are in the
// Message itself.
type JMS struct {
	// Type is the JMSType header.
	Type        string `json:"type,omitempty"`
	Redelivered bool   `json:"redelivered,omitempty"`

	// Destination and ReplyTo hold the attributes of JMSDestination and
	// JMSReplyTo other than the name, such as serverName.
	Destination []JMSValue `json:"destination,omitempty"`
	ReplyTo     []JMSValue `json:"reply_to,omitempty"`

	// Properties are in the source's order.
	Properties []JMSValue `json:"properties,omitempty"`

	// BodyKind says what [Message.Body] holds: the content of a Text or Bytes
	// message, the serialized form of an Object, the markup of an XML or
	// Unknown body, or a listing of the items of a Map or Stream. It is empty
	// for a message of headers alone.
	BodyKind string `json:"body_kind,omitempty"`

	// Absent names the elements that the source left out, where that differs
	// from holding the default: a missing JMSPriority is null, not 4.
	Absent []string `json:"absent,omitempty"`
	// Literal holds the headers whose value no field can express, such as an
	// empty JMSType or a JMSExpiration beyond the year 9999.
	Literal []JMSValue `json:"literal,omitempty"`
	// Unknown keeps the markup that this version does not understand.
	Unknown []JMSMarkup `json:"unknown,omitempty"`

	// Consumer, Transaction (an Xid), Sequence and Size come from a live
	// destination's cursor. An export has none of them.
	Consumer    string `json:"consumer,omitempty"`
	Transaction string `json:"transaction,omitempty"`
	Sequence    int64  `json:"sequence,omitempty,string"`
	Size        int64  `json:"size,omitempty"`
}

// JMSValue is a named value, kept as text so that no number is ever rounded.
type JMSValue struct {
	Name string `json:"name"`
	// Type is String, Boolean, Byte, Short, Int, Long, Float, Double, Char or
	// Bytes (base64). A property without one is null. Unknown means that Value
	// is the markup of the whole property.
	Type  string `json:"type,omitempty"`
	Value string `json:"value,omitempty"`
}

// JMSMarkup is a part of a message's XML that is carried without being understood.
type JMSMarkup struct {
	// In is the local name of the element that held it.
	In string `json:"in"`
	// Attributes are attributes of that element, as XML.
	Attributes string `json:"attributes,omitempty"`
	// XML is a child of that element, and After the known child that it followed.
	XML   string `json:"xml,omitempty"`
	After string `json:"after,omitempty"`
}

// Property returns the property with that name. If the source repeated the
// name, the last one counts, as it would when set on a message.
func (j *JMS) Property(name string) (JMSValue, bool) {
	if j == nil {
		return JMSValue{}, false
	}
	for i := len(j.Properties) - 1; i >= 0; i-- {
		if j.Properties[i].Name == name {
			return j.Properties[i], true
		}
	}
	return JMSValue{}, false
}

// UnitOfOrder returns the name of the message's WebLogic unit of order, if any.
func (j *JMS) UnitOfOrder() string {
	if p, _ := j.Property("JMS_BEA_UnitOfOrder"); p.Type == "String" {
		return p.Value
	}
	return ""
}
