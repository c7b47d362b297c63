package mapfile

import (
	"slices"
	"strings"
	"unicode"

	"github.com/mqrescue/mqrescue/internal/addrmap"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
)

// side indexes a pair of columns.
type side int

const (
	oldSide side = iota
	newSide
	neither
)

func (s side) String() string { return [...]string{"old", "new"}[s] }

// rank says how surely a header names a column of addresses.
type rank int

const (
	rankNone           rank = iota
	rankUnknownSubject      // Old gateway
	rankLoose               // From, which may hold dates
	rankSure                // Old IP
)

// header is what a cell says about its column.
type header struct {
	side side
	rank rank
	// subject is what the column holds, such as "ip". It is set only if that is some kind of address.
	subject string
}

const maxHeaderLength = 80

func parseHeader(cell string) header {
	none := header{side: neither}
	if len(cell) > maxHeaderLength || looksLikeAddress(cell) {
		return none
	}
	h := none
	unknown := false
	for _, word := range headerWords(cell) {
		s, r := sideOf(word)
		switch {
		case s != neither && h.side != neither && s != h.side && r == h.rank:
			return none // a title, such as "Old to new"
		case s != neither && r > h.rank:
			h.side, h.rank = s, r // in "Old destination" the second word is the subject
		case s != neither:
		case isSubject(word):
			h.subject += word
		default:
			unknown = true
		}
	}
	if !unknown {
		return h
	}
	if h.side == neither || isValid(cell) && strings.Contains(cell, "-") {
		return none // old-billing is a host
	}
	return header{side: h.side, rank: rankUnknownSubject}
}

// headerWords cuts at punctuation and where a capital follows a small letter, leaving out a remark in brackets.
func headerWords(cell string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range cell {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	text := spaced.String()
	if before, remark, found := strings.Cut(text, "("); found {
		if s, _ := sideOf(strings.Trim(remark, ") ")); s == neither {
			text = before
		}
	}
	var words []string
	for _, word := range strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		words = append(words, splitCompound(word)...)
	}
	return words
}

// splitCompound parts oldip and ipnew.
func splitCompound(word string) []string {
	for i := 1; i < len(word); i++ {
		first, _ := sideOf(word[:i])
		second, _ := sideOf(word[i:])
		if first != neither && isSubject(word[i:]) || second != neither && isSubject(word[:i]) {
			return []string{word[:i], word[i:]}
		}
	}
	return []string{word}
}

func sideOf(word string) (side, rank) {
	switch word {
	case "old", "current", "original", "existing", "previous", "former", "legacy", "alt", "alte", "alter":
		return oldSide, rankSure
	case "new", "replacement", "future", "neu", "neue", "neuer":
		return newSide, rankSure
	case "from", "source", "src", "before", "find", "von":
		return oldSide, rankLoose
	case "to", "target", "destination", "dest", "dst", "after", "replace", "nach":
		return newSide, rankLoose
	}
	return neither, rankNone
}

func isSubject(word string) bool {
	switch word {
	case "ip", "ips", "ipv4", "ipv6", "address", "addresses", "addr", "ipaddress", "adresse", "host", "hosts", "hostname", "name",
		"server", "servername", "machine", "computer", "computername", "fqdn", "dns", "subnet", "network", "cidr", "range", "block",
		"queue", "queuename", "path", "format", "formatname", "uri", "url", "endpoint", "msmq", "value", "or":
		return true
	}
	return false
}

// candidates returns the columns of r whose headers name the side.
func candidates(r row, s side) []int {
	headers := make([]header, len(r.cells))
	for i, cell := range r.cells {
		headers[i] = parseHeader(cell)
	}
	matching := func(wanted func(header) bool) []int {
		var columns []int
		for i, h := range headers {
			if wanted(h) {
				columns = append(columns, i)
			}
		}
		return columns
	}
	if columns := matching(func(h header) bool { return h.side == s && h.rank > rankUnknownSubject }); columns != nil {
		return columns
	}
	// Beside "New IP", a column called "IP" holds the old one.
	if columns := matching(func(h header) bool {
		return h.side == neither && h.subject != "" && slices.ContainsFunc(headers, func(other header) bool {
			return other.side == 1-s && (other.subject == h.subject || other.subject == "" && other.rank == rankSure)
		})
	}); columns != nil {
		return columns
	}
	if columns := matching(func(h header) bool { return h.side == s }); columns != nil || s == newSide {
		return columns
	}
	// So does a column called "Hostname", if there is nothing better.
	return matching(func(h header) bool { return h.side == neither && h.subject != "" })
}

// headerRank says how surely r is a header with an old and a new column.
func headerRank(r row) rank {
	if len(candidates(r, oldSide)) == 0 || len(candidates(r, newSide)) == 0 {
		return rankNone
	}
	best := rankNone
	for _, cell := range r.cells {
		best = max(best, parseHeader(cell).rank)
	}
	return best
}

func isValid(cell string) bool {
	_, err := addrmap.KindOf(cell)
	return err == nil
}

// looksLikeAddress reports whether cell was meant as an address, valid or not.
// A name without dots could be any word, and so does not count.
func looksLikeAddress(cell string) bool {
	if kind, err := addrmap.KindOf(cell); err == nil {
		_, isIP := address.ParseIP(cell)
		return isIP || kind != addrmap.Host || hasDomain(cell)
	}
	return strings.Count(cell, ".") == 3 && strings.Trim(cell, "0123456789./:") == ""
}

// hasDomain is false for a header such as Old.IP, which is how R saves "Old IP".
func hasDomain(host string) bool {
	labels := strings.Split(strings.ToLower(strings.Trim(host, ".")), ".")
	return len(labels) > 1 && !slices.Contains([]string{"ip", "address", "hostname"}, labels[len(labels)-1])
}
