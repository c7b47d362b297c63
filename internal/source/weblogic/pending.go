package weblogic

import (
	"slices"
	"strings"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/jms"
)

// ImportAdvice says what to do with a file that a [Writer] wrote.
const ImportAdvice = "Pause the destination for production, then import the file: on the destination's message page in the Administration Console or, " +
	"from WebLogic 14.1.2 on, with the import action for the destination's messages in the Remote Console's Monitoring Tree. Resume the destination afterwards. " +
	"Every message of the file goes into that one destination, and originals that are still queued stay until you delete them."

// WhyLeftOut says why a file for WebLogic's import leaves a message out. The code is empty for one that goes in.
// An import keeps no state, so the message would become visible at once.
func WhyLeftOut(m *dump.Message, now time.Time) dump.Finding {
	leftOut := func(code, reason string) dump.Finding {
		return dump.Finding{Code: code, Text: "Left out of the file for WebLogic's import: " + reason + "; to write them anyway, add --include-pending."}
	}
	states := strings.Fields(strings.ToLower(m.State))
	switch {
	case slices.Contains(states, jms.Send):
		return leftOut("jms-not-committed", "their sending was not committed, so it may have been rolled back")
	case slices.Contains(states, jms.Receive) || slices.Contains(states, jms.Transaction):
		return leftOut("jms-in-flight", "a consumer or transaction held these messages, so they may have been processed")
	case slices.Contains(states, jms.Expired) || !m.Expires.IsZero() && !m.Expires.After(now):
		return leftOut("expired", "these messages have expired, so the server would discard them")
	}
	return dump.Finding{}
}
