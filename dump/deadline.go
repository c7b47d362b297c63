package dump

import (
	"time"

	"github.com/mqrescue/mqrescue/internal/body/busheader"
)

// Deadline returns the time from which m would be discarded unread, or zero if it never is.
// That is Expires, unless the headers of its service bus give it a shorter life.
func (m *Message) Deadline() time.Time {
	if len(m.Extension) == 0 {
		return m.Expires
	}
	if byBus := busheader.Expiry(m.Extension); !byBus.IsZero() && (m.Expires.IsZero() || byBus.Before(m.Expires)) {
		return byBus
	}
	return m.Expires
}
