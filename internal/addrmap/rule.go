// Package addrmap maps old queue addresses to new ones by rules for hosts,
// CIDR blocks and whole queues.
package addrmap

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mqrescue/mqrescue/internal/msmq/address"
)

// Rule is one old and new value as the user wrote them, and where.
type Rule struct {
	Old, New string
	Place    string
}

// Kind says what one side of a rule names.
type Kind uint8

// The kinds. A block of one address is a Host.
const (
	Host Kind = iota + 1
	Block
	Queue
)

func (k Kind) String() string {
	return [...]string{Host: "a host", Block: "a block of addresses", Queue: "a queue"}[k]
}

// term is one side of a rule.
type term struct {
	kind  Kind
	key   string // equal for all spellings
	host  string
	block netip.Prefix
	queue address.Address
}

// KindOf says what text names. It is zero if text cannot be a side of a rule.
func KindOf(text string) Kind {
	t, _ := parseTerm(text)
	return t.kind
}

func parseTerm(text string) (term, error) {
	text = strings.TrimSpace(text)
	switch {
	case strings.ContainsAny(text, `\@=`) || strings.Contains(text, "://"):
		return parseQueue(text)
	case strings.Contains(text, "/"):
		return parseBlock(text)
	}
	return parseHost(text)
}

func parseHost(text string) (term, error) {
	if address.IsGUID(text) {
		return term{}, fmt.Errorf("%s is a GUID, not a host; a machine's private queues have other numbers on the next machine, so map each whole, "+
			`as in PRIVATE=%s\1f=app2\private$\orders`, address.Quote(text), strings.Trim(text, "{}"))
	}
	if err := address.CheckHost(text); err != nil {
		return term{}, fmt.Errorf("%s is not a host: %w", address.Quote(text), err)
	}
	if isPlaceholder(text) {
		return term{}, fmt.Errorf("%s is not a host: it is a subnet mask, or stands for no address; write the machine's own address", address.Quote(text))
	}
	return term{kind: Host, key: address.HostKey(text), host: text}, nil
}

// isPlaceholder reports whether host is 0.0.0.0 or ::, a subnet mask, or the inverse of one.
func isPlaceholder(host string) bool {
	ip, _ := address.ParseIP(host)
	if !ip.Is4() {
		return ip.IsUnspecified()
	}
	_, bits := net.IPMask(ip.AsSlice()).Size()
	return bits != 0 || ip.As4()[0] == 0
}

func parseBlock(text string) (term, error) {
	host, length, _ := strings.Cut(text, "/")
	fail := func(reason string) (term, error) {
		return term{}, fmt.Errorf("%s is not a CIDR block: %s", address.Quote(text), reason)
	}
	if err := address.CheckHost(host); err != nil {
		return fail(err.Error())
	}
	ip, isIP := address.ParseIP(host)
	bits, err := strconv.Atoi(length)
	if !isIP || err != nil || strconv.Itoa(bits) != length || bits < 0 || bits > ip.BitLen() {
		return fail(`write it like 192.0.2.0/24, or a queue like host\private$\orders`)
	}
	block := netip.PrefixFrom(ip, bits)
	switch {
	case block.IsSingleIP():
		return parseHost(host)
	case block != block.Masked():
		return fail(fmt.Sprintf("it could mean the host %s or the block %s; write one of those", ip, block.Masked()))
	}
	return term{kind: Block, key: block.String(), block: block}, nil
}

func parseQueue(text string) (term, error) {
	a, err := address.Parse(text)
	if err != nil {
		return term{}, err
	}
	if a.Form == address.OtherURI || a.Form == address.Multiple {
		return term{}, fmt.Errorf("%s does not name one queue; map a host, or one queue per rule", address.Quote(text))
	}
	if a.Host != "" && a.Protocol != address.IPX {
		if err := address.CheckHost(a.Host); err != nil {
			return term{}, fmt.Errorf("the host in %s is not valid: %w", address.Quote(text), err)
		}
	}
	return term{kind: Queue, key: a.Key(), queue: a}, nil
}

// maxQueueName is the length of QueueName in MS-MQMQ 2.1.1.
const maxQueueName = 124

// checkPair says why old cannot be mapped to replacement.
func checkPair(old, replacement term) error {
	if old.kind != replacement.kind {
		return fmt.Errorf("it maps %s to %s; both sides must be hosts, equal CIDR blocks or whole queues", old.kind, replacement.kind)
	}
	if a, b := hostBits(old.block), hostBits(replacement.block); old.kind == Block && a != b {
		return fmt.Errorf("the blocks differ in size (%d and %d host bits), so the host part cannot be kept; use equal blocks or list the hosts", a, b)
	}
	if isPlaceholder(replacement.queue.Host) {
		return fmt.Errorf("%s is not a host; write the new machine's own address", replacement.queue.Host)
	}
	name := replacement.queue.Name
	if strings.EqualFold(name, old.queue.Name) {
		return nil
	}
	if utf8.RuneCountInString(name) > maxQueueName {
		return fmt.Errorf("the new queue name is longer than the %d characters that MSMQ allows", maxQueueName)
	}
	if strings.ContainsAny(name, `;+,"`) {
		return errors.New(`MSMQ does not allow ; + , or " in the new queue name`)
	}
	return nil
}

func hostBits(block netip.Prefix) int { return block.Addr().BitLen() - block.Bits() }

// maxRuleLength bounds the search for the equals sign that parts a rule.
const maxRuleLength = 4096

// Split parts OLD=NEW, in which either side may hold equals signs of its own.
// It does not promise that the sides are valid.
func Split(text string) (old, replacement string, ok bool) {
	if len(text) > maxRuleLength {
		return "", "", false
	}
	// A host may be called "machine" or "public", so the keyword's sign is tried too, but last.
	best, bestScore := -1, -1
	for i := range len(text) {
		if text[i] != '=' {
			continue
		}
		score := 0
		for _, side := range []string{text[:i], text[i+1:]} {
			if _, err := parseTerm(side); err == nil {
				score += 2
			}
		}
		if isKeyword(text[:i]) {
			if _, err := address.Parse(text); score < 4 || err == nil {
				continue
			}
			score--
		}
		if score > bestScore {
			best, bestScore = i, score
		}
	}
	if best < 0 {
		return "", "", false
	}
	return strings.TrimSpace(text[:best]), strings.TrimSpace(text[best+1:]), true
}

func isKeyword(text string) bool {
	switch strings.TrimSpace(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "formatname:")) {
	case "direct", "public", "private", "dl", "machine", "connector", "multicast":
		return true
	}
	return false
}

// ParseRule reads OLD=NEW, where either side may be a format name with an equals sign of its own.
func ParseRule(text string) (Rule, error) {
	old, replacement, ok := Split(text)
	if !ok {
		return Rule{}, fmt.Errorf("%s is not OLD=NEW; write it like 192.0.2.1=198.51.100.1", address.Quote(text))
	}
	if KindOf(replacement) == 0 && strings.Contains(replacement, ",") {
		return Rule{}, fmt.Errorf("%s holds more than one rule or target; give each rule apart", address.Quote(text))
	}
	return Rule{Old: old, New: replacement, Place: address.Quote(text)}, nil
}
