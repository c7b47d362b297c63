// Package address parses the ways of naming an MSMQ queue, compares them and
// converts between them: the format and path names of MS-MQMQ 2.1, net.msmq
// URIs (MS-NMFMB 3.1.1.2), and the forms that service buses write.
//
// Parsing is looser than the grammar where real queues are: names may hold
// spaces and any letters, and have any length. Nothing is ever resolved.
package address

import (
	"fmt"
	"strings"
)

// Form is the notation that an address is written in.
type Form uint8

// The forms up to Multiple are format names.
const (
	Direct           Form = iota + 1 // DIRECT=TCP:192.0.2.1\private$\orders
	Public                           // PUBLIC=GUID
	Private                          // PRIVATE=GUID\1f
	DistributionList                 // DL=GUID@domain
	Machine                          // MACHINE=GUID;JOURNAL
	Connector                        // CONNECTOR=GUID
	Multicast                        // MULTICAST=234.1.1.1:8001
	Multiple                         // format names separated by commas
	Path                             // host\private$\orders
	NetMsmq                          // net.msmq://host/private/orders
	MassTransit                      // msmq://host/orders?tx=false
	QueueAtHost                      // orders@host
	OtherURI                         // http://host/path, which names no queue
)

// IsFormatName reports whether MSMQ itself takes addresses of this form as format names.
func (f Form) IsFormatName() bool { return f >= Direct && f <= Multiple }

// Protocol is the protocol of a direct format name, in upper case.
type Protocol string

// The protocols of MS-MQMQ 2.1.2.
const (
	TCP   Protocol = "TCP"
	OS    Protocol = "OS"
	HTTP  Protocol = "HTTP"
	HTTPS Protocol = "HTTPS"
	IPX   Protocol = "IPX"
)

// IsHTTP reports whether p is HTTP or HTTPS.
func (p Protocol) IsHTTP() bool { return p == HTTP || p == HTTPS }

// Address is a parsed address. Get one from [Parse] and do not change its fields.
type Address struct {
	Form     Form
	Protocol Protocol // of a Direct name only

	// Host is in its own spelling, without brackets. It is empty for the
	// forms that hold a GUID, and for Multiple.
	Host string
	Port int // zero when absent

	// Name is the queue's name, unescaped and without suffix. It is empty for
	// a system queue, and it is the path of an OtherURI.
	Name      string
	IsPrivate bool
	IsSystem  bool
	// Suffix follows the semicolon: JOURNAL, DEADLETTER, DEADXACT or a subqueue, in its own spelling.
	Suffix string

	GUID   string // in lower case, without braces
	Number uint32 // of a Private name
	Domain string // of a DistributionList

	Elements []Address // of a Multiple name

	text string
	// The parts' places in text let an edit keep every other byte.
	whole, protocol, host, port, queue, name, suffix span
}

type span struct{ start, end int }

func (s span) of(text string) string { return text[s.start:s.end] }

// String returns the text that was parsed.
func (a Address) String() string { return a.text }

// HasQueue reports whether a names one queue by host and name, and so can be converted to other forms.
func (a Address) HasQueue() bool {
	return a.Host != "" && a.Form != Multicast && a.Form != OtherURI
}

// Queue returns the path on the host, such as private$\orders;poison. A form
// without one gives its format name, and an OtherURI its path.
func (a Address) Queue() string {
	switch {
	case a.Form == OtherURI:
		return a.Name
	case !a.HasQueue():
		name, _ := a.FormatName() // these forms are format names already
		return name
	}
	return a.queuePath(`private$\`, a.Name) + a.semicolonSuffix()
}

func (a Address) queuePath(privatePrefix, name string) string {
	switch {
	case a.IsSystem:
		return "system$"
	case a.IsPrivate:
		return privatePrefix + name
	}
	return name
}

func (a Address) semicolonSuffix() string {
	if a.Suffix == "" {
		return ""
	}
	return ";" + a.Suffix
}

// Key is equal for all spellings of one queue on one host, whatever the form,
// protocol, port and letter case.
func (a Address) Key() string {
	return a.BaseKey() + strings.ToLower(a.semicolonSuffix())
}

// BaseKey is [Address.Key] without the suffix, so a queue shares it with its subqueues and journal.
func (a Address) BaseKey() string {
	switch {
	case a.Form == Multiple:
		keys := make([]string, len(a.Elements))
		for i, e := range a.Elements {
			keys[i] = e.Key()
		}
		return strings.Join(keys, ",")
	case a.Form == OtherURI:
		return "//" + HostKey(a.Host) + "/" + strings.ToLower(a.Name)
	case a.HasQueue():
		return HostKey(a.Host) + `\` + a.pathKey()
	case a.Form == DistributionList:
		return "dl=" + a.GUID // the domain only says where to look
	}
	return strings.ToLower(a.identifier())
}

func (a Address) pathKey() string { return strings.ToLower(a.queuePath(`private$\`, a.Name)) }

// identifier spells a format name that has no queue path, without its suffix.
func (a Address) identifier() string {
	switch a.Form {
	case Public:
		return "PUBLIC=" + a.GUID
	case Private:
		return fmt.Sprintf(`PRIVATE=%s\%08x`, a.GUID, a.Number)
	case DistributionList:
		return strings.TrimSuffix("DL="+a.GUID+"@"+a.Domain, "@")
	case Machine:
		return "MACHINE=" + a.GUID
	case Connector:
		return "CONNECTOR=" + a.GUID
	default:
		return fmt.Sprintf("MULTICAST=%s:%d", a.Host, a.Port)
	}
}

// SamePath reports whether a and b have the same queue path, on whichever
// hosts. Case and suffixes do not count: a message in a subqueue keeps its To.
// Forms without a path match only themselves.
func SamePath(a, b Address) bool {
	if a.Host == "" || b.Host == "" || a.Form == Multicast || b.Form == Multicast {
		return a.BaseKey() == b.BaseKey()
	}
	return a.pathKey() == b.pathKey()
}

// NamesOtherPath reports whether a WCF body is addressed to another path than that of queue.
// A service goes by To. Via counts only where To names no queue, as with a logical address.
func NamesOtherPath(via, to string, queue Address) bool {
	named, err := Parse(to)
	if err != nil || !named.HasQueue() {
		named, err = Parse(via)
	}
	return queue.HasQueue() && (via != "" || to != "") && (err != nil || !SamePath(named, queue))
}

// HostOf returns the host of an address, or "" when it has none or does not parse.
func HostOf(text string) string {
	a, _ := Parse(text)
	return a.Host
}

// QueueOf returns the [Address.Queue] of an address. Text that does not parse,
// such as a JMS destination, is its own queue name.
func QueueOf(text string) string {
	a, err := Parse(text)
	if err != nil {
		return text
	}
	return a.Queue()
}

// KeyOf returns the [Address.Key] of an address, or the text itself when it does not parse.
func KeyOf(text string) string {
	a, err := Parse(text)
	if err != nil {
		return text
	}
	return a.Key()
}
