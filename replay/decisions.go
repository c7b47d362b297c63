package replay

import "github.com/mqrescue/mqrescue/internal/hold"

// Decisions release messages that a run holds back by default. Combine them with |.
type Decisions = hold.Set

// Each decision is that of the flag with its name.
const (
	// Renew gives a new lifetime to messages that have expired, or have under an hour left.
	Renew Decisions = hold.Renew
	// IncludeAcknowledged sends captured messages that arrived, or may have.
	IncludeAcknowledged Decisions = hold.IncludeAcknowledged
	// IncludeCarved sends messages that were found by their shape alone.
	IncludeCarved Decisions = hold.IncludeCarved
	// AllowMismatch sends WCF messages that are addressed to another queue.
	AllowMismatch Decisions = hold.AllowMismatch
	// AllowHarmful sends copies that would stop their service, travel readable, break a link, or are no application's messages.
	AllowHarmful Decisions = hold.AllowHarmful
)

func (o *Options) released() Decisions { return o.Release | Renew.If(o.Renew) }

func (o *Options) renews() bool { return o.released().Has(Renew) }
