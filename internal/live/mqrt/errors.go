package mqrt

import (
	"errors"
	"fmt"
)

// Code is an HRESULT from the service. Its text says what is missing.
type Code uint32 //nolint:errname // It is also the status of a property, and may be a warning.

// The codes that callers act on. mq.h spells them MQ_ERROR_*.
const (
	ErrQueueNotFound       Code = 0xC00E0003
	ErrQueueNotActive      Code = 0xC00E0004
	ErrQueueExists         Code = 0xC00E0005
	ErrSharingViolation    Code = 0xC00E0009
	ErrServiceNotAvailable Code = 0xC00E000B
	errBufferOverflow      Code = 0xC00E001A
	ErrTimeout             Code = 0xC00E001B
	ErrAlreadyReceived     Code = 0xC00E001D
	ErrIllegalFormatName   Code = 0xC00E001E
	ErrAccessDenied        Code = 0xC00E0025
	ErrNoResources         Code = 0xC00E0027
	ErrNoCertificate       Code = 0xC00E002F
	ErrTransactionUsage    Code = 0xC00E0050
	ErrStaleHandle         Code = 0xC00E0056
	ErrQueueDeleted        Code = 0xC00E005A
	ErrLabelTooLong        Code = 0xC00E005D
	ErrMachineNotAvailable Code = 0xC00E0069
	ErrMessageNotFound     Code = 0xC00E0088
)

// IsGone reports whether err means that the queue does not hold the message asked for.
func IsGone(err error) bool {
	return errors.Is(err, ErrMessageNotFound) || errors.Is(err, ErrAlreadyReceived) || errors.Is(err, ErrTimeout)
}

// IsAboutOneQueue reports whether err means that a queue has vanished or is of
// a kind that cannot be read, so that other queues may still be.
func IsAboutOneQueue(err error) bool {
	switch codeOf(err) {
	case ErrQueueNotFound, ErrQueueNotActive, ErrQueueDeleted, ErrIllegalFormatName, 0xC00E0020, 0xC00E0045:
		return true
	}
	return false
}

// NotQueued reports whether a failed send is certain to have queued nothing.
// After any other failure, such as the service stopping, the message may be on its way.
func NotQueued(err error) bool {
	code := codeOf(err)
	switch code {
	case ErrQueueNotFound, ErrAccessDenied, ErrNoResources, ErrTransactionUsage, ErrStaleHandle,
		ErrQueueDeleted, ErrLabelTooLong, ErrIllegalFormatName:
		return true
	}
	return code.aboutProperties() || code.aboutSigning()
}

// aboutSigning reports whether the account's certificate, its key or its SID could not be used.
func (c Code) aboutSigning() bool {
	switch c {
	case ErrNoCertificate, 0xC00E002C, 0xC00E002D, 0xC00E0030, 0xC00E0031, 0xC00E0035, 0xC00E006D, 0xC00E0070, 0xC00E007F, 0xC00E0080, 0xC00E0081:
		return true
	}
	return false
}

// codeOf returns zero for an error that did not come from the service.
func codeOf(err error) Code {
	code, _ := errors.AsType[Code](err)
	return code
}

// aboutProperties reports whether the service refused the list of properties itself.
func (c Code) aboutProperties() bool {
	switch c {
	case 0xC00E0002, 0xC00E0018, 0xC00E0019, 0xC00E0039, 0xC00E003B, 0xC00E003E, 0xC00E003F, 0xC00E0055, 0xC00E0087:
		return true
	}
	return false
}

// shortBuffer reports whether the call would succeed with larger buffers.
func (c Code) shortBuffer() bool {
	switch c {
	case errBufferOverflow, 0x400E0009, 0xC00E001F, 0xC00E0022, 0xC00E0023, 0xC00E0028, 0xC00E002B, 0xC00E0046,
		0xC00E005E, 0xC00E0061, 0xC00E0062, 0xC00E0063:
		return true
	}
	return false
}

func (c Code) Error() string { return withCode(c.sentence(), c) }

func withCode(sentence string, c Code) string {
	return fmt.Sprintf("%s (MSMQ error 0x%08X)", sentence, uint32(c))
}

func (c Code) sentence() string {
	switch c {
	case ErrQueueNotFound:
		return "no such queue exists; 'mqrescue queues' lists the names"
	case ErrQueueNotActive:
		return "the queue is not active, as it is empty and nobody has it open; 'mqrescue queues' lists the active ones"
	case ErrQueueExists:
		return "a queue of that name exists already"
	case ErrSharingViolation:
		return "another process has the queue open for receiving, and one of the two wants it exclusively; stop that process, or do without exclusive access"
	case ErrServiceNotAvailable:
		return "the Message Queuing service is not running. If the queues belong to a failover cluster role, then " + HowToReachRole +
			". On a machine outside any cluster, start the service with 'Start-Service MSMQ'"
	case ErrTimeout, ErrMessageNotFound:
		return "the queue holds no such message"
	case ErrAlreadyReceived:
		return "another process has received the message"
	case ErrIllegalFormatName:
		return `the format name is not valid; write it like 'DIRECT=TCP:192.0.2.1\private$\orders'`
	case ErrAccessDenied, 0xC00E0026, 0x80070005:
		return "access is denied; use a prompt started with 'Run as administrator', or get the right granted on the queue's Security tab"
	case ErrNoResources:
		return "the message is over 4 MB, or a quota or the service's storage is full; check the quotas and the free disk space"
	case ErrTransactionUsage:
		return "transactional queues take only transactional messages, and other queues only plain ones; send the kind that this queue takes"
	case ErrStaleHandle, 0xC00E0007:
		return "the Message Queuing service restarted while the queue was open; run the command again"
	case ErrQueueDeleted:
		return "the queue was deleted while it was open; create it again"
	case ErrLabelTooLong:
		return "the label is longer than the 249 characters that MSMQ allows"
	}
	return c.rareSentence()
}

func (c Code) rareSentence() string {
	switch c {
	case 0xC00E0006:
		return "the service refused a parameter; check the queue name, and that only outgoing queues are paused"
	case 0xC00E000D, ErrMachineNotAvailable, 0xC00E004B:
		return "the queue's machine cannot be reached; check its name, that MSMQ runs there, and that TCP ports 135, 2103 and 2105 are open"
	case 0xC00E0013, 0xC00E0043, 0xC00E006A, 0xC00E0090:
		return `this needs Active Directory, which the service cannot use; give a direct name such as 'DIRECT=OS:host\private$\orders'`
	case 0xC00E0014:
		return `the path is not valid; write it like '.\private$\orders'`
	case 0xC00E0020, 0xC00E0045:
		return "this kind of queue cannot be opened that way; HTTP and multicast names may allow only sending, and journals and dead letters only reading"
	case 0xC00E002A:
		return "the service could not store the message; free some space on the disk of its storage folder"
	case 0xC00E004C, 0xC00E004E, 0xC00E0051, 0xC00E0058:
		return "the transaction failed; check that the Distributed Transaction Coordinator service runs"
	case 0xC00E008A:
		return "this machine is a dependent client; run the command on its supporting server"
	case 0xC00E008B:
		return "the other machine's MSMQ is too old to be read by lookup id; run the command there"
	}
	switch {
	case c.aboutSigning():
		return "the service cannot sign for this account; use a domain account, and register its certificate on the User Certificate tab of Message Queuing's properties in Computer Management"
	case c.aboutProperties():
		return "the service refused a message property; please report this with the output of 'mqrescue selftest'"
	case c.shortBuffer():
		return "the service asks for a larger buffer than any message needs; please report this with the output of 'mqrescue selftest'"
	}
	return "the Message Queuing service reported a failure; look for it in the Application event log"
}
