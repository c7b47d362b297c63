package msmq

import (
	"fmt"
	"strconv"
	"strings"
)

// QueueKind is the kind of format name that a Queue holds.
type QueueKind uint8

// The values are the FormatType of MS-MQMQ 2.2.18.1.4.
const (
	NoQueue          QueueKind = 0
	PublicQueue      QueueKind = 1
	PrivateQueue     QueueKind = 2
	DirectQueue      QueueKind = 3
	DistributionList QueueKind = 6
)

// Queue names a queue in a packet. Names that the packet gives relative to its
// source, destination or admin queue are made absolute when it is decoded.
type Queue struct {
	Kind QueueKind
	// GUID identifies a public queue or list, or the queue manager of private queue Number.
	GUID   GUID
	Number uint32
	// Direct is a direct format name without "DIRECT=".
	Direct Text
}

// ParseQueue reads a DIRECT=, PUBLIC=, PRIVATE= or DL= format name. The empty string is NoQueue.
func ParseQueue(formatName string) (Queue, error) {
	if formatName == "" {
		return Queue{}, nil
	}
	kind, rest, _ := strings.Cut(formatName, "=")
	switch strings.TrimPrefix(strings.ToUpper(kind), "FORMATNAME:") {
	case "DIRECT":
		if rest != "" && !strings.Contains(rest, "\x00") {
			return Queue{Kind: DirectQueue, Direct: AppendText(make(Text, 0, 2*len(rest)), rest)}, nil
		}
	case "PUBLIC":
		if g, err := ParseGUID(rest); err == nil {
			return Queue{Kind: PublicQueue, GUID: g}, nil
		}
	case "DL":
		if g, err := ParseGUID(rest); err == nil {
			return Queue{Kind: DistributionList, GUID: g}, nil
		}
	case "PRIVATE":
		manager, number, _ := strings.Cut(rest, `\`)
		g, guidErr := ParseGUID(manager)
		if n, err := strconv.ParseUint(number, 16, 32); err == nil && guidErr == nil {
			return Queue{Kind: PrivateQueue, GUID: g, Number: uint32(n)}, nil
		}
	}
	return Queue{}, fmt.Errorf("%q is not a format name that an MSMQ packet can carry", formatName)
}

// String returns the format name, or "" for NoQueue.
func (q Queue) String() string {
	switch q.Kind {
	case DirectQueue:
		return "DIRECT=" + q.Direct.String()
	case PublicQueue:
		return "PUBLIC=" + q.GUID.String()
	case PrivateQueue:
		return fmt.Sprintf(`PRIVATE=%s\%08x`, q.GUID, q.Number)
	case DistributionList:
		return "DL=" + q.GUID.String()
	}
	return ""
}

// Equal reports whether both are spelled the same.
func (q Queue) Equal(other Queue) bool {
	return q.Kind == other.Kind && q.GUID == other.GUID && q.Number == other.Number &&
		string(q.Direct) == string(other.Direct)
}

// The layouts of UserHeader.Flags.DQ, AQ and RQ, MS-MQMQ 2.2.19.2.
const (
	layoutNone = iota
	layoutSameAsAdmin
	layoutOnSource
	layoutOnDestination
	layoutOnAdminHost
	layoutPublic
	layoutPrivate
	layoutDirect

	// Bit n says that layout n is allowed.
	destinationLayouts = 0b10101001
	adminLayouts       = 0b11101101
	responseLayouts    = 0b11111111
)

func (m *UserMessage) decodeQueue(c *cursor, layout uint32, allowed uint8) Queue {
	if allowed>>layout&1 == 0 {
		c.fail("invalid queue type")
	}
	switch layout {
	case layoutSameAsAdmin:
		return m.Admin
	case layoutOnSource:
		return Queue{Kind: PrivateQueue, GUID: m.ID.Source, Number: c.uint32()}
	case layoutOnDestination:
		return Queue{Kind: PrivateQueue, GUID: m.QueueManagerAddress, Number: c.uint32()}
	case layoutOnAdminHost:
		return Queue{Kind: PrivateQueue, GUID: m.Admin.GUID, Number: c.uint32()}
	case layoutPublic:
		return Queue{Kind: PublicQueue, GUID: c.guid()}
	case layoutPrivate:
		return Queue{Kind: PrivateQueue, GUID: c.guid(), Number: c.uint32()}
	case layoutDirect:
		count := c.uint16()
		name := c.text(uint64(count))
		if count%2 != 0 || len(name) != int(count)-2 {
			c.fail("direct format name without its closing NUL")
		}
		c.align()
		return Queue{Kind: DirectQueue, Direct: name}
	}
	return Queue{}
}

func (q Queue) layout() uint32 {
	switch q.Kind {
	case PublicQueue:
		return layoutPublic
	case PrivateQueue:
		return layoutPrivate
	case DirectQueue:
		return layoutDirect
	}
	return layoutNone
}

func (q Queue) append(b []byte, start int, layout uint32) []byte {
	switch layout {
	case layoutOnDestination:
		return append32(b, q.Number)
	case layoutPublic:
		return append(b, q.GUID[:]...)
	case layoutPrivate:
		return append32(append(b, q.GUID[:]...), q.Number)
	case layoutDirect:
		return pad(q.Direct.appendTerminated(append16(b, uint16(len(q.Direct)+2))), start)
	}
	return b
}
