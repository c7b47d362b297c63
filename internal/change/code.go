package change

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/internal/archive"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
	"github.com/mqrescue/mqrescue/internal/text/option"
)

// A code is 60 bits in Crockford's alphabet, which lacks the letters that are mistaken for digits.
const (
	codeAlphabet = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
	codeLength   = 12
	digitBits    = 5
)

// Code returns the approval code, such as 7K3M-Q9XD-2TPA, for sending the messages on some terms. It is a hash
// of messages, queues and hosts, to which a hash of each decision is added by exclusive or. So [Digest.FindTerms]
// can read the decisions out of it where no plan was saved.
func (d *Digest) Code(t Terms) string {
	code := d.undecided(t)
	for _, decision := range sortedSet(t.Decisions) {
		code ^= shortHash([]byte(decision))
	}
	return spell(code)
}

func (d *Digest) undecided(t Terms) uint64 {
	b := archive.AppendUints(d.appendQueues([]byte("plan"), t.To), d.rest[:]...)
	for _, host := range sortedSet(t.Hosts) {
		b = archive.AppendBytes(b, host)
	}
	return shortHash(b)
}

// FindTerms returns the terms that a code stands for, where no plan was saved. The messages go to the queue
// to, or to all their hosts, or to those among one of some lists. At most 64 decisions are possible.
func (d *Digest) FindTerms(code, to string, lists [][]string, possible []string) (t Terms, found bool) {
	candidates := []Terms{{To: to}, {Hosts: d.Hosts()}}
	for _, list := range lists {
		candidates = append(candidates, Terms{Hosts: SetOf(list).Among(d.Hosts())})
	}
	for _, t = range candidates {
		if t.To != "" || len(t.Hosts) > 0 {
			if t.Decisions, found = d.decisions(code, t, possible); found {
				break
			}
		}
	}
	return t, found
}

// FindEarlierTerms is FindTerms for a code of an earlier release. Where that left hosts out, allow has to name the others.
func (d *Digest) FindEarlierTerms(code, to string, allow []string) (t Terms, found bool) {
	switch code {
	case d.earlierCode("", false):
		return Terms{Hosts: d.Hosts()}, true
	case d.earlierCode(to, false):
		return Terms{To: to}, true
	case d.earlierCode("", true):
		return Terms{Hosts: SetOf(allow).Among(d.Hosts())}, len(allow) > 0
	}
	return t, false
}

// decisions returns those with which the queue or the hosts of t have this code, if any do.
func (d *Digest) decisions(code string, t Terms, possible []string) (decisions []string, found bool) {
	// This is Gaussian elimination. A mix is the exclusive or of the hashes of the decisions that it has bits for.
	type mix struct{ hash, decisions uint64 }
	var basis []mix
	reduce := func(m mix) mix {
		for _, b := range basis {
			if m.hash^b.hash < m.hash {
				m = mix{m.hash ^ b.hash, m.decisions ^ b.decisions}
			}
		}
		return m
	}
	for i, decision := range possible {
		basis = append(basis, reduce(mix{shortHash([]byte(decision)), 1 << i}))
	}
	rest := reduce(mix{hash: valueOf(code) ^ d.undecided(t)})
	if rest.hash != 0 {
		return nil, false
	}
	for i, decision := range possible {
		if rest.decisions&(1<<i) != 0 {
			decisions = append(decisions, decision)
		}
	}
	return decisions, true
}

// earlierCode returns the code that earlier releases gave, which their tickets and journals hold. It covers no
// decision, and of the hosts only whether some were left out.
func (d *Digest) earlierCode(to string, hostsLeftOut bool) string {
	return spell(shortHash(d.appendQueues(archive.AppendUints(nil, bit(hostsLeftOut)), to)))
}

func sortedSet(words []string) []string { return slices.Compact(slices.Sorted(slices.Values(words))) }

func shortHash(b []byte) uint64 {
	hashed := sha256.Sum256(b)
	return binary.BigEndian.Uint64(hashed[:]) >> (64 - codeLength*digitBits)
}

func spell(value uint64) string {
	var code [codeLength]byte
	for i := range slices.Backward(code[:]) {
		code[i] = codeAlphabet[value%(1<<digitBits)]
		value >>= digitBits
	}
	return string(code[:4]) + "-" + string(code[4:8]) + "-" + string(code[8:])
}

func valueOf(code string) (value uint64) {
	for _, digit := range strings.ReplaceAll(code, "-", "") {
		value = value<<digitBits | uint64(strings.IndexRune(codeAlphabet, digit))
	}
	return value
}

// ReadCode returns a code as a ticket spells it, from one that was typed in any letter case, with any
// dashes or spaces, or with letters for 0 and 1.
func ReadCode(typed string) (string, error) {
	code := strings.NewReplacer("-", "", "\u2010", "", "\u2011", "", "\u2013", "", " ", "", "O", "0", "I", "1", "L", "1").
		Replace(strings.ToUpper(strings.TrimSpace(typed)))
	if len(code) != codeLength || strings.Trim(code, codeAlphabet) != "" {
		return "", option.Errorf("%s %s is not an approval code; copy it from the ticket, where it looks like 7K3M-Q9XD-2TPA",
			option.Name("Approved"), address.Quote(typed))
	}
	return spell(valueOf(code)), nil
}
