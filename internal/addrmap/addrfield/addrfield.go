// Package addrfield names the fields in which a message keeps addresses.
package addrfield

// The names are stored in archives and printed in reports.
const (
	// These are properties of the message. The first three include the lists of
	// a message that was sent to several queues at once.
	Destination = "destination"
	Response    = "response"
	Admin       = "admin"
	DeadLetter  = "dead-letter"

	// These are in a WCF body.
	Via     = "via"
	To      = "to"
	ReplyTo = "reply-to"
	FaultTo = "fault-to"
	From    = "from"

	// Header is any routing header of a service bus.
	Header = "header"
)

// All returns every field, in the order in which reports list them.
func All() []string {
	return []string{Destination, Via, To, Response, Admin, DeadLetter, ReplyTo, FaultTo, From, Header}
}
