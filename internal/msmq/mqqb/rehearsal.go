package mqqb

import "github.com/mqrescue/mqrescue/internal/msmq"

// rehearsalMark ends the GUID of a receiver that is only for rehearsals. To a
// real sender that GUID is as good as any other. A real queue manager draws a
// GUID of version 4, and cannot have the mark, whose second byte means version 6.
const rehearsalMark = "rehearsal!"

// NewRehearsalGUID returns a random GUID that IsRehearsal recognises.
func NewRehearsalGUID() msmq.GUID {
	g := msmq.NewGUID()
	copy(g[len(g)-len(rehearsalMark):], rehearsalMark)
	return g
}

// IsRehearsal reports whether a queue manager's GUID is that of 'mqrescue listen'.
// It stands in the handshake, and in the id of each acknowledgment.
func IsRehearsal(g msmq.GUID) bool {
	return string(g[len(g)-len(rehearsalMark):]) == rehearsalMark
}
