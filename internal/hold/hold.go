// Package hold is the table of reasons not to send a message by default, and of the
// decisions that release them. replay, ticket and move all go by it.
package hold

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"
)

// Set is some holds: those that apply to a message, or those that an operator has decided to release.
// Its values are not stable. Store [Set.Words].
type Set uint16

// The holds. Of several, a report names the first.
const (
	Carved Set = 1 << iota
	Expired
	Acknowledged
	FateUnknown
	Poison
	NoSender
	CertificateDropped
	EncryptionDropped
	Acknowledgment
	LinkBroken
	Mismatch
	LittleLife
)

// What each flag releases.
const (
	IncludeCarved       = Carved
	Renew               = Expired | LittleLife
	IncludeAcknowledged = Acknowledged | FateUnknown
	AllowMismatch       = Mismatch
	AllowHarmful        = Poison | NoSender | CertificateDropped | EncryptionDropped | Acknowledgment | LinkBroken
)

// HarmfulFlag is the one flag that takes codes.
const HarmfulFlag = "allow-harmful"

// Flag is a decision as the command line spells it.
type Flag struct {
	Name, Usage string
	Releases    Set
}

// Flags returns every decision.
func Flags() []Flag {
	return []Flag{
		{"renew", "give a new lifetime to messages that have expired, or have under an hour left", Renew},
		{"include-acknowledged", "send messages that arrived, or may have, by a capture or their outgoing queue", IncludeAcknowledged},
		{"include-carved", "send messages that were found by their shape alone", IncludeCarved},
		{"allow-mismatch", "send WCF messages whose To, or else Via, names another queue", AllowMismatch},
		{HarmfulFlag, "send copies that are known to do harm, or only those with these `codes`: " + strings.Join(AllowHarmful.Codes(), ", "), AllowHarmful},
	}
}

// row is one hold. remedy, if there is one, is better than releasing it.
type row struct{ code, reason, remedy string }

// table is in the order of the bits.
var table = [...]row{
	{"carved", "the message was found by its shape alone, so it may have been read already, or not be whole", "look at it first"},
	{"expired", "the message has expired, by MSMQ's timers or by its service bus's headers", ""},
	{"acknowledged", "the capture shows the receiver acknowledging it, so it may have arrived", ""},
	{"fate-unknown", "it was sent and may have arrived, as its outgoing queue had no answer yet or its capture does not show one", "look in the destination"},
	{"poison", "the body is cut short or malformed, so its application cannot read it, and a default WCF service faults and stays down",
		"'mqrescue analyze' says what is wrong"},
	{"no-sender", "the copy would lose the sender's SID, so a default WCF service would fault and stay down",
		"keep the SID: leave --keep-sender=false out, and use --transport wire or a domain account"},
	{"certificate-dropped", "the copy would lose the sender's certificate, so a WCF service in Certificate mode would fault and stay down",
		"have the application send it again"},
	{"encryption-dropped", "the original asked for encryption, and the copy would cross the network readable", ""},
	{"acknowledgment", "the message is an acknowledgment or report of MSMQ's own, and its copy would pass for an application's message", ""},
	{"link-broken", "its correlation id names another message of the archive, and that one has no earlier copy in the same queue to name instead", "if that one is held, release it instead"},
	{"address-mismatch", "To, or else Via, names another queue, so a WCF service would refuse it",
		"change them with 'mqrescue rewrite' or, if the body is signed or encrypted, send it to a queue with the old name"},
	{"little-life", "the message has under an hour to live and its copy loses its dead-lettering, so it could vanish unread", ""},
}

// First returns the hold that a report names, or none.
func (s Set) First() Set { return s & -s }

// Has reports whether s has any of some holds.
func (s Set) Has(some Set) bool { return s&some != 0 }

// If returns s if it applies, and otherwise none.
func (s Set) If(applies bool) Set {
	if applies {
		return s
	}
	return 0
}

func (s Set) row() row { return table[bits.TrailingZeros16(uint16(s))] }

// Code returns the finding's code for the first hold of s, which must have one.
func (s Set) Code() string { return s.row().code }

// Codes returns the code of each hold.
func (s Set) Codes() (codes []string) {
	for ; s != 0; s &^= s.First() {
		codes = append(codes, s.Code())
	}
	return codes
}

// Text returns the reason for the first hold of s and, after a semicolon, what to do about it.
func (s Set) Text() string {
	r, release := s.row(), "to send it, add "+s.First().Args()[0]
	if r.remedy != "" {
		release = r.remedy + "; to send it anyway, add " + s.First().Args()[0]
	}
	return r.reason + "; " + release
}

// Words returns the decisions that release s, in a fixed order, such as renew and allow-harmful=poison.
// Every harm is named, so that a stored decision does not come to cover one that is added later.
func (s Set) Words() (words []string) {
	for _, flag := range Flags() {
		if flag.Name == HarmfulFlag {
			for _, code := range (s & flag.Releases).Codes() {
				words = append(words, flag.Name+"="+code)
			}
		} else if s.Has(flag.Releases) {
			words = append(words, flag.Name)
		}
	}
	return words
}

// Args returns the flags that release s, as they are typed.
func (s Set) Args() (args []string) {
	for _, word := range (s &^ AllowHarmful).Words() {
		args = append(args, "--"+word)
	}
	switch harms := s & AllowHarmful; harms {
	case 0:
	case AllowHarmful:
		args = append(args, "--"+HarmfulFlag)
	default:
		args = append(args, "--"+HarmfulFlag+"="+strings.Join(harms.Codes(), ","))
	}
	return args
}

// Parse is the reverse of [Set.Words].
func Parse(words []string) (s Set, err error) {
	flags := Flags()
	for _, word := range words {
		if code, ok := strings.CutPrefix(word, HarmfulFlag+"="); ok {
			harm, err := ParseHarm(code)
			if err != nil {
				return 0, err
			}
			s |= harm
			continue
		}
		i := slices.IndexFunc(flags, func(f Flag) bool { return f.Name == word })
		if i < 0 {
			return 0, fmt.Errorf("%q is not a decision that this version of mqrescue knows", word)
		}
		s |= flags[i].Releases
	}
	return s, nil
}

// ParseHarm returns the hold that --allow-harmful releases under a code.
func ParseHarm(code string) (Set, error) {
	i := slices.IndexFunc(table[:], func(r row) bool { return strings.EqualFold(r.code, strings.TrimSpace(code)) })
	switch {
	case i < 0:
		return 0, fmt.Errorf("%q is not the code of a harm; choose from %s", code, strings.Join(AllowHarmful.Codes(), ", "))
	case !AllowHarmful.Has(1 << i):
		return 0, fmt.Errorf("%s has a flag of its own: %s", code, Set(1 << i).Args()[0])
	}
	return 1 << i, nil
}
