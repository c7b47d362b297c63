package msmq

import "encoding/binary"

// Transaction is the TransactionHeader, MS-MQMQ 2.2.20.5.
type Transaction struct {
	// ID has 20 bits.
	ID                    uint32
	FinalAck, First, Last bool
	Sequence
	Connector GUID
}

// Sequence is a transactional message's place in its sender's order.
type Sequence struct {
	// SequenceID has a time stamp in its high half and an ordinal in its low half.
	SequenceID       uint64
	Number, Previous uint32
}

const (
	transactionConnector = 1 << iota
	transactionFinalAck
	transactionFirst
	transactionLast

	// MaxTransactionID is the mask of Transaction.ID.
	MaxTransactionID = 1<<20 - 1
)

func (t *Transaction) decode(c *cursor) {
	flags := c.uint32()
	t.ID, t.FinalAck = flags>>4&MaxTransactionID, flags&transactionFinalAck != 0
	t.First, t.Last = flags&transactionFirst != 0, flags&transactionLast != 0
	t.Sequence = Sequence{c.uint64(), c.uint32(), c.uint32()}
	if flags&transactionConnector != 0 {
		t.Connector = c.guid()
	}
}

func (t *Transaction) append(b []byte) []byte {
	b = append32(b, t.ID&MaxTransactionID<<4|flag[uint32](!t.Connector.IsZero(), transactionConnector)|
		flag[uint32](t.FinalAck, transactionFinalAck)|
		flag[uint32](t.First, transactionFirst)|flag[uint32](t.Last, transactionLast))
	b = t.Sequence.append(b)
	if !t.Connector.IsZero() {
		b = append(b, t.Connector[:]...)
	}
	return b
}

func (s Sequence) append(b []byte) []byte {
	return append32(binary.LittleEndian.AppendUint64(b, s.SequenceID), s.Number, s.Previous)
}

// Security is the SecurityHeader, MS-MQMQ 2.2.20.6.
type Security struct {
	// SenderIDType is 1 for a SID and 2 for a queue manager's GUID.
	SenderIDType                              uint8
	SignatureType                             uint8
	Authenticated, Encrypted, DefaultProvider bool

	SenderID, EncryptionKey, Signature, SenderCert []byte
	// ProviderInfo is a 32-bit provider type followed by a name in UTF-16 with its NUL.
	ProviderInfo []byte
}

const (
	securityAuthenticated = 0x10 << iota
	securityEncrypted
	securityDefaultProvider
	securityData
)

func (s *Security) items() [5]*[]byte {
	return [...]*[]byte{&s.SenderID, &s.EncryptionKey, &s.Signature, &s.SenderCert, &s.ProviderInfo}
}

func (s *Security) present() bool {
	return s.Encrypted || len(s.SenderID) > 0 || s.beyondSender()
}

// beyondSender decides the data flag. Windows leaves it clear for a bare SID (MS-MQQB 4.1.7),
// although MS-MQMQ 2.2.20.6 reads as if any item set it.
func (s *Security) beyondSender() bool {
	return len(s.EncryptionKey)+len(s.Signature)+len(s.SenderCert)+len(s.ProviderInfo) > 0
}

// decode trusts the sizes: MS-MQQB 4.1.7 carries a SID although its data flag is clear.
func (s *Security) decode(c *cursor) {
	flags := c.uint16()
	s.SenderIDType, s.SignatureType = uint8(flags&0x0F), uint8(flags>>8&0x0F)
	s.Authenticated, s.Encrypted = flags&securityAuthenticated != 0, flags&securityEncrypted != 0
	s.DefaultProvider = flags&securityDefaultProvider != 0
	sizes := [...]uint32{uint32(c.uint16()), uint32(c.uint16()), uint32(c.uint16()), c.uint32(), c.uint32()}
	for i, item := range s.items() {
		*item = c.bytes(uint64(sizes[i]))
		c.align()
	}
}

func (s *Security) append(b []byte, start int) []byte {
	flags := uint16(s.SenderIDType&0x0F) | uint16(s.SignatureType&0x0F)<<8 |
		flag[uint16](s.beyondSender(), securityData) |
		flag[uint16](s.Authenticated, securityAuthenticated) | flag[uint16](s.Encrypted, securityEncrypted) |
		flag[uint16](s.DefaultProvider, securityDefaultProvider)
	b = append16(b, flags, uint16(len(s.SenderID)), uint16(len(s.EncryptionKey)), uint16(len(s.Signature)))
	b = append32(b, uint32(len(s.SenderCert)), uint32(len(s.ProviderInfo)))
	for _, item := range s.items() {
		b = pad(append(b, *item...), start)
	}
	return b
}
