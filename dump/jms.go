package dump

// JMS holds the headers and typed properties that [Message] has no field for.
type JMS struct {
	// Type is the JMSType header.
	Type string `json:"type,omitempty"`
}

// UnitOfOrder returns the name of the message's WebLogic unit of order, if any.
func (j *JMS) UnitOfOrder() string { return "" }
