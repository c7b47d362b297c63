// Package finding decides which findings apply to one message. analyze counts
// messages by these tests and selectors pick by them, so the two agree.
package finding

import (
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/addrmap/addrfield"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
)

// The codes of the findings about MSMQ messages.
const (
	ViaDiffers      = "via-differs-from-to"
	PathDiffers     = "to-path-differs"
	Expired         = "expired"
	Expiring        = "expiring"
	Signed          = "signed"
	TransportSigned = "transport-signed"
	Encrypted       = "encrypted"
	Undecodable     = "undecodable"
	Poison          = "poison"
)

// MSMQCodes lists them.
func MSMQCodes() []string {
	return []string{ViaDiffers, PathDiffers, Expired, Expiring, Signed, TransportSigned, Encrypted, Undecodable, Poison}
}

// OfExpiry returns Expired, Expiring or "" for an MSMQ message. The times are in Unix milliseconds.
func OfExpiry(expires, now int64) string {
	const warning = 24 * time.Hour
	switch {
	case expires == dump.NoTime, expires > now+warning.Milliseconds():
		return ""
	case expires <= now:
		return Expired
	}
	return Expiring
}

// Found is a finding, with the two addresses that differ if it is about those.
type Found struct {
	Code      string
	Addresses [2]string
}

// Judge finds what a message's traits show. The zero value is ready.
type Judge struct {
	// Many Traits differ only in their action, and parsing addresses is slow.
	compared map[[3]string]verdict
}

type verdict struct{ viaDiffers, pathDiffers bool }

const maxCompared = 2048

// Append appends each finding of t once.
func (j *Judge) Append(found []Found, t *dump.Traits) []Found {
	var sofar verdict
	for _, a := range t.Addresses {
		if a.Field != addrfield.To {
			continue
		}
		v := j.compare(t.Destination, t.Via, a.Value)
		if v.viaDiffers && !sofar.viaDiffers {
			found = append(found, Found{ViaDiffers, [2]string{t.Via, a.Value}})
		}
		if v.pathDiffers && !sofar.pathDiffers {
			found = append(found, Found{PathDiffers, [2]string{a.Value, t.Destination}})
		}
		sofar = verdict{sofar.viaDiffers || v.viaDiffers, sofar.pathDiffers || v.pathDiffers}
	}
	add := func(code string, applies bool) {
		if applies {
			found = append(found, Found{Code: code})
		}
	}
	add(Signed, t.BodySigned)
	add(TransportSigned, t.TransportSigned)
	add(Encrypted, t.Encrypted)
	add(Undecodable, t.Undecodable != "")
	add(Poison, t.Poison)
	return found
}

func (j *Judge) compare(destination, via, to string) verdict {
	key := [3]string{destination, via, to}
	v, known := j.compared[key]
	if known {
		return v
	}
	parsedTo, toErr := address.Parse(to)
	if via != "" && via != to {
		parsedVia, err := address.Parse(via)
		v.viaDiffers = err != nil || toErr != nil || parsedVia.Key() != parsedTo.Key() || parsedVia.Port != parsedTo.Port
	}
	// A destination given by GUID does not show its path, so nothing is known.
	if queue, err := address.Parse(destination); err == nil && toErr == nil && queue.HasQueue() && parsedTo.HasQueue() && !queue.IsSystem {
		v.pathDiffers = !address.SamePath(queue, parsedTo)
	}
	if j.compared == nil || len(j.compared) > maxCompared {
		j.compared = map[[3]string]verdict{}
	}
	j.compared[key] = v
	return v
}
