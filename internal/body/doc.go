// Package body has no code. The packages beneath it decode what a message holds,
// and know nothing of queues or archives. Start with readable, the one decoded view.
package body
