package dump

// MSMQ holds the properties of MS-MQMQ 2.2.19 and 2.2.20 that [Message] has no field for.
type MSMQ struct {
	// Encrypted means that only the original receiver can read the body.
	Encrypted bool `json:"encrypted,omitempty"`
	// Signature is the transport signature, which any rewrite invalidates.
	Signature []byte `json:"signature,omitempty"`
	// SenderID is the sender's SID or queue manager GUID.
	SenderID []byte `json:"sender_id,omitempty"`
}
