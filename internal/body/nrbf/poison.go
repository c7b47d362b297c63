package nrbf

import "sync"

// checkingLarge lets one large stream be checked at a time, since its index may take ten times its size.
var checkingLarge sync.Mutex

// Check says why a stream cannot be read to its end, without visiting its values.
func (r *Reader) Check(data []byte) error {
	const large = 1 << 20
	if len(data) > large {
		checkingLarge.Lock()
		defer checkingLarge.Unlock()
	}
	defer r.release()
	r.index(data)
	return r.err
}

// IsPoison reports whether BinaryFormatter itself fails on a stream that is undecodable for this reason.
// The other reasons are limits of this package, and trailing bytes, which it never looks at.
func IsPoison(reason string) bool {
	return reason == errTruncated.Error() || reason == errMalformed.Error()
}
