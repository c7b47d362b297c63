package journal

import "bytes"

// Sniff says whether a file that starts with head is a journal.
func Sniff(head []byte) bool { return bytes.HasPrefix(head, []byte(frameMagic)) }
