package jms

import (
	"fmt"
	"strings"
)

// The words of a state. The first nine are in Oracle's documentation; the bit
// order and the last two are unconfirmed.
const (
	Visible                 = "visible"
	Send                    = "send"
	Receive                 = "receive"
	Transaction             = "transaction"
	Ordered                 = "ordered"
	Delayed                 = "delayed"
	Expired                 = "expired"
	RedeliveryCountExceeded = "redelivery-count-exceeded"
	Paused                  = "paused"
	Sequenced               = "sequenced"
	UnitOfWorkComponent     = "unit-of-work-component"
)

// AllStates is the mask that selects messages in every state.
const AllStates = 0x7fffffff

// StateWords returns the words of a state in the order of their bits.
func StateWords() []string {
	return []string{Visible, Send, Receive, Transaction, Ordered, Delayed, Expired, RedeliveryCountExceeded, Paused, Sequenced, UnitOfWorkComponent}
}

// StateName spells out a cursor's state bits, as in "receive transaction".
// A message is visible only when nothing else holds it. A bit without a name
// is kept as a number.
func StateName(bits uint32) string {
	if bits == 1 {
		return Visible
	}
	names := StateWords()
	var words []string
	for bit := 1; bit < 32; bit++ {
		switch {
		case bits&(1<<bit) == 0:
		case bit < len(names):
			words = append(words, names[bit])
		default:
			words = append(words, fmt.Sprintf("%#x", uint32(1)<<bit))
		}
	}
	return strings.Join(words, " ")
}
