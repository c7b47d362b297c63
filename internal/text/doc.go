// Package text has no code. The packages beneath it scan, edit and word text,
// and know nothing of messages.
package text
