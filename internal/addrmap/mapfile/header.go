package mapfile

import (
	"slices"
	"strings"
	"unicode"
)

// side indexes a pair of columns.
type side int

const (
	oldSide side = iota
	newSide
	neither
)

// header is what a cell says about its column. "Old IP" has the old side and the subject "ip".
type header struct {
	side side
	// direction is set if the side comes from a word such as From, which heads dates and people too.
	direction bool
	subject   []string
}

const maxHeaderLength = 80

func parseHeader(cell string) header {
	h := header{side: neither}
	if len(cell) > maxHeaderLength || looksLikeAddress(cell) {
		return h
	}
	for _, word := range headerWords(cell) {
		switch s, direction := sideOf(word); {
		case isIPWord(word) && !strings.HasPrefix(word, "ip") && slices.ContainsFunc(h.subject, isIPWord): // "IP address" is "IP".
		case s == neither:
			h.subject = append(h.subject, strings.Replace(word, "ipaddress", "ip", 1))
		case h.side == neither || h.direction && !direction:
			h.side, h.direction = s, direction // In "Old destination" only the first word counts.
		case s != h.side && direction == h.direction:
			return header{side: neither} // a title, such as "Old to new"
		}
	}
	if !h.isPlain() && isValid(cell) && strings.Contains(cell, "-") {
		return header{side: neither} // old-billing is a host
	}
	return h
}

// isPlain reports whether the subject is nothing but words for an address.
func (h header) isPlain() bool {
	return !slices.ContainsFunc(h.subject, func(word string) bool { return !isAddressWord(word) })
}

func (h header) mentionsAddress() bool { return slices.ContainsFunc(h.subject, isAddressWord) }

// headerWords cuts at punctuation and where a capital follows a small letter, leaving out a remark in brackets.
func headerWords(cell string) (words []string) {
	var spaced strings.Builder
	previous := ' '
	for _, r := range cell {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	text, remark, _ := strings.Cut(spaced.String(), "(")
	if isSideWord(strings.Trim(remark, ") ")) {
		text += " " + remark
	}
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		// oldip and ipnew are two words.
		for i := 1; i < len(word); i++ {
			if isSideWord(word[:i]) && isAddressWord(word[i:]) || isAddressWord(word[:i]) && isSideWord(word[i:]) {
				words, word = append(words, word[:i]), word[i:]
				break
			}
		}
		words = append(words, word)
	}
	return words
}

func sideOf(word string) (s side, direction bool) {
	switch word {
	case "old", "current", "original", "orig", "existing", "previous", "former", "legacy", "alt", "alte", "alter":
		return oldSide, false
	case "new", "replacement", "future", "neu", "neue", "neuer":
		return newSide, false
	case "from", "source", "src", "before", "find", "von":
		return oldSide, true
	case "to", "target", "destination", "dest", "dst", "after", "replace", "nach":
		return newSide, true
	}
	return neither, false
}

func isSideWord(word string) bool {
	s, _ := sideOf(word)
	return s != neither
}

const (
	ipWords      = " ip ips ipv4 ipv6 ipaddress address addresses addr adresse "
	addressWords = ipWords + "host hosts hostname name server servername machine computer computername fqdn dns subnet network cidr range block " +
		"queue queuename path format formatname uri url endpoint msmq value or "
)

func isAddressWord(word string) bool { return strings.Contains(addressWords, " "+word+" ") }
func isIPWord(word string) bool      { return strings.Contains(ipWords, " "+word+" ") }

// isHeader reports whether r names one side, and the other side or some kind of address.
func isHeader(r row) bool {
	named := namedIn(r, func(h header) bool { return h.side != neither || h.mentionsAddress() })
	return named[oldSide] && named[newSide] || named[neither] && (named[oldSide] || named[newSide])
}

func namedIn(r row, counts func(header) bool) (named [neither + 1]bool) {
	for _, cell := range r.cells {
		h := parseHeader(cell)
		named[h.side] = named[h.side] || counts(h)
	}
	return named
}

// isClearHeader is true for "Old IP, New IP", which no title or row of data would say.
func isClearHeader(r row) bool {
	named := namedIn(r, func(h header) bool { return h.isPlain() && !h.direction })
	return named[oldSide] && named[newSide]
}

func isPlainHeader(r row) bool {
	named := namedIn(r, header.isPlain)
	return isHeader(r) && (named[oldSide] || named[newSide])
}
