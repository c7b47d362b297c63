package proof

import (
	"crypto/sha256"
	"encoding/base32"
	"encoding/binary"
	"hash"
	"maps"
	"math/bits"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
)

// codeAlphabet is Crockford's, without the letters that are mistaken for digits.
const (
	codeAlphabet = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
	codeLength   = 12
)

// Approval works out a short code for exactly some messages, with their content,
// going to their queues. Their order does not count. The zero value is ready.
type Approval struct {
	// sums has the sum of the messages' hashes for each spelling of a destination.
	sums   map[string]*sum
	hash   hash.Hash
	fields []byte
}

// sum is a number of 256 bits, the lowest first.
type sum [4]uint64

func (s *sum) add(more sum) {
	var carry uint64
	for i := range s {
		s[i], carry = bits.Add64(s[i], more[i], carry)
	}
}

// Add takes a message with its body, and the queue that it goes to.
func (a *Approval) Add(m *dump.Message, destination string) {
	if a.sums == nil {
		a.sums, a.hash = map[string]*sum{}, sha256.New()
	}
	b := appendText(appendText(appendProperties(a.fields[:0], m, m.Label), m.Extension), m.ResponseQueue)
	b = appendNumbers(b, uint64(m.Class), uint64(m.Expires.Unix()), bit(m.Transactional), bit(m.JMS != nil))
	var properties dump.MSMQ
	if m.MSMQ != nil {
		properties = *m.MSMQ
	}
	b = appendText(appendText(appendText(b, properties.SenderID), properties.SOAPHeader), properties.SOAPBody)
	a.hash.Reset()
	a.hash.Write(b)
	a.hash.Write(m.Body)
	a.fields = a.hash.Sum(b[:0])
	var hashed sum
	for i := range hashed {
		hashed[i] = binary.LittleEndian.Uint64(a.fields[8*i:])
	}
	if a.sums[destination] == nil {
		a.sums[destination] = &sum{}
	}
	a.sums[destination].add(hashed)
}

func bit(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}

// Code returns the code, such as 7K3M-Q9XD-2TPA. Unless to is empty, every message goes there.
// A partial code is that of a ticket which leaves some hosts out, so it must not be taken to allow them all.
func (a *Approval) Code(to string, partial bool) string {
	byQueue := map[string]*sum{}
	for destination, s := range a.sums {
		if to != "" {
			destination = to
		}
		key := address.KeyOf(destination)
		if byQueue[key] == nil {
			byQueue[key] = &sum{}
		}
		byQueue[key].add(*s)
	}
	b := appendNumbers(nil, bit(partial))
	for _, key := range slices.Sorted(maps.Keys(byQueue)) {
		b = appendNumbers(appendText(b, key), byQueue[key][:]...)
	}
	hashed := sha256.Sum256(b)
	return grouped(base32.NewEncoding(codeAlphabet).EncodeToString(hashed[:]))
}

func grouped(code string) string { return code[:4] + "-" + code[4:8] + "-" + code[8:codeLength] }

// ReadCode returns a code as [Approval.Code] spells it, from one that was typed in
// any letter case, with any dashes or spaces, or with letters for 0 and 1.
func ReadCode(typed string) (code string, ok bool) {
	code = strings.NewReplacer("-", "", "\u2010", "", "\u2011", "", "\u2013", "", " ", "", "O", "0", "I", "1", "L", "1").
		Replace(strings.ToUpper(strings.TrimSpace(typed)))
	if len(code) != codeLength || strings.Trim(code, codeAlphabet) != "" {
		return "", false
	}
	return grouped(code), true
}
