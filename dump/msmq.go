package dump

// MSMQ holds the properties of MS-MQMQ 2.2.19 and 2.2.20 that [Message] has no field for.
type MSMQ struct {
	// TimeToReachQueue and TimeToBeReceived are seconds from Message.Sent, and nil
	// when unlimited. Message.Expires is the earlier of the two deadlines.
	TimeToReachQueue *uint32 `json:"time_to_reach_queue,omitempty"`
	TimeToBeReceived *uint32 `json:"time_to_be_received,omitempty"`

	// RawLabel is the label in UTF-16LE, without its NUL. It is set only when the
	// label is not valid UTF-16, so that Message.Label could not hold it exactly.
	RawLabel []byte `json:"raw_label,omitempty"`

	// Acknowledge holds the administration acknowledgments asked for: 1 on
	// arrival, 2 on receipt, 4 on failure to arrive, 8 on failure to be received.
	Acknowledge uint8 `json:"acknowledge,omitempty"`
	// Journal and DeadLetter ask the sender to keep a copy on success and on failure.
	Journal         bool   `json:"journal,omitempty"`
	DeadLetter      bool   `json:"dead_letter,omitempty"`
	DeadLetterQueue string `json:"dead_letter_queue,omitempty"`
	// Trace asks for report messages, which go to ReportQueue.
	Trace       bool   `json:"trace,omitempty"`
	ReportQueue string `json:"report_queue,omitempty"`
	Hops        uint8  `json:"hops,omitempty"`

	// DestinationManager and ConnectorType are GUIDs. The first is empty for direct format names.
	DestinationManager string `json:"destination_manager,omitempty"`
	ConnectorType      string `json:"connector_type,omitempty"`

	Transaction *MSMQTransaction `json:"transaction,omitempty"`
	MultiQueue  *MSMQMultiQueue  `json:"multi_queue,omitempty"`

	// SenderID is the sender's SID when SenderIDType is 1, and a queue manager's GUID when it is 2.
	SenderID          []byte `json:"sender_id,omitempty"`
	SenderIDType      uint8  `json:"sender_id_type,omitempty"`
	SenderCertificate []byte `json:"sender_certificate,omitempty"`
	// Signature is the transport signature, which any rewrite invalidates.
	Signature     []byte `json:"signature,omitempty"`
	SignatureType uint8  `json:"signature_type,omitempty"`
	// SignatureDropped means that the message had a transport signature until it was rewritten.
	SignatureDropped bool   `json:"signature_dropped,omitempty"`
	Authenticated    bool   `json:"authenticated,omitempty"`
	HashAlgorithm    uint32 `json:"hash_algorithm,omitempty"`
	// DefaultProvider, or else ProviderType and ProviderName, name the signer's cryptographic provider.
	DefaultProvider bool   `json:"default_provider,omitempty"`
	ProviderType    uint32 `json:"provider_type,omitempty"`
	ProviderName    string `json:"provider_name,omitempty"`
	// Encrypted means that only the original receiver can read the body.
	Encrypted           bool   `json:"encrypted,omitempty"`
	PrivacyLevel        uint32 `json:"privacy_level,omitempty"`
	EncryptionAlgorithm uint32 `json:"encryption_algorithm,omitempty"`
	EncryptionKey       []byte `json:"encryption_key,omitempty"`

	// SOAPHeader and SOAPBody are the application's additions to an SRMP envelope.
	SOAPHeader string `json:"soap_header,omitempty"`
	SOAPBody   string `json:"soap_body,omitempty"`
	// SOAPEnvelope and CompoundMessage are set for a message that travelled over HTTP.
	SOAPEnvelope    string `json:"soap_envelope,omitempty"`
	CompoundMessage []byte `json:"compound_message,omitempty"`

	// Arrived (seconds since 1970) and Version come from live queues only. So do
	// AbortCount and MoveCount, unless the message was carved.
	Arrived    uint32 `json:"arrived,omitempty"`
	Version    uint32 `json:"version,omitempty"`
	AbortCount uint32 `json:"abort_count,omitempty"`
	MoveCount  uint32 `json:"move_count,omitempty"`

	// Stored is set for a carved message, if there is more to say about it.
	Stored *MSMQStored `json:"stored,omitempty"`

	// Trailing holds the bytes of the packet that follow the last header understood.
	Trailing []byte `json:"trailing,omitempty"`
}

// MSMQTransaction places a message in its transaction and its sender's sequence (MS-MQMQ 2.2.20.5).
type MSMQTransaction struct {
	// ID has 20 bits. It is unique only among the transactions of one sender.
	ID    uint32 `json:"id,omitempty"`
	First bool   `json:"first,omitempty"`
	Last  bool   `json:"last,omitempty"`

	SequenceID uint64 `json:"sequence_id,omitempty,string"`
	Number     uint32 `json:"number,omitempty"`
	Previous   uint32 `json:"previous,omitempty"`

	// FinalAck asks for an acknowledgment when the message is read.
	FinalAck bool `json:"final_ack,omitempty"`
	// Connector is a GUID, and StatusQueue a format name.
	Connector   string `json:"connector,omitempty"`
	StatusQueue string `json:"status_queue,omitempty"`
}

// MSMQMultiQueue lists the format names of a message sent to several queues at once (MS-MQMQ 2.2.20.1).
type MSMQMultiQueue struct {
	Destinations   []string `json:"destinations,omitempty"`
	AdminQueues    []string `json:"admin_queues,omitempty"`
	ResponseQueues []string `json:"response_queues,omitempty"`
	Signature      []byte   `json:"signature,omitempty"`
}

// MSMQStored is what is known of a carved message beyond its properties.
type MSMQStored struct {
	// TimeToReachQueue and TimeToBeReceived are the timers as they were found. Each is
	// set only if it was taken for a deadline in seconds since 1970, and made a lifetime.
	TimeToReachQueue uint32 `json:"time_to_reach_queue,omitempty"`
	TimeToBeReceived uint32 `json:"time_to_be_received,omitempty"`

	// ReceivedFrom is the IP address from which the message came, and Subqueue
	// the subqueue that held it (MS-MQRR 2.2.5).
	ReceivedFrom string `json:"received_from,omitempty"`
	Subqueue     string `json:"subqueue,omitempty"`

	// QueueName is the name that the machine's LQS files give to the number in a PRIVATE=
	// destination. It does not apply to a message that was on its way to another machine.
	QueueName string `json:"queue_name,omitempty"`
}
