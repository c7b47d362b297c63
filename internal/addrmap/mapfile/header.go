package mapfile

import (
	"regexp"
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

// The words that a header is made of. Words such as From head dates and people too, and so are only directions.
const (
	directions   = " from source src before find von to target destination dest dst after replace nach "
	oldWords     = " old current original orig existing previous former legacy alt alte alter from source src before find von "
	sideWords    = oldWords + directions + "new replacement future neu neue neuer "
	ipWords      = " ip ips ipv4 ipv6 ipaddress address addresses addr adresse "
	addressWords = ipWords + "vip host hosts hostname name node server servers servername machine computer computername fqdn dns " +
		"subnet network cidr range block queue queuename path format formatname uri url endpoint msmq value or "
)

func isIn(words, word string) bool   { return word != "" && strings.Contains(words, " "+word+" ") }
func isAddressWord(word string) bool { return isIn(addressWords, word) }

// header is what a cell says about its column. "Old IP" has the old side and the subject "ip".
type header struct {
	side      side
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
		s, direction := newSide, isIn(directions, word)
		if isIn(oldWords, word) {
			s = oldSide
		}
		switch {
		case !isIn(sideWords, word):
			h.subject = append(h.subject, word)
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

func (h header) mentions(words string) bool {
	return slices.ContainsFunc(h.subject, func(word string) bool { return isIn(words, word) })
}

var camelCase = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)

// headerWords cuts at punctuation and where a capital follows a small letter, leaving out a remark in brackets.
func headerWords(cell string) (words []string) {
	text, remark, _ := strings.Cut(strings.ToLower(camelCase.ReplaceAllString(cell, "$1 $2")), "(")
	if isIn(sideWords, strings.Trim(remark, ") ")) {
		text += " " + remark
	}
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		// oldip and ipnew are two words.
		for i := 1; i < len(word); i++ {
			if isIn(sideWords, word[:i]) && isAddressWord(word[i:]) || isAddressWord(word[:i]) && isIn(sideWords, word[i:]) {
				words, word = append(words, word[:i]), word[i:]
				break
			}
		}
		words = append(words, word)
	}
	return words
}

// namedIn returns the sides that those headers of r name that count.
func namedIn(r row, counts func(header) bool) (named [neither + 1]bool) {
	for _, cell := range r.cells {
		h := parseHeader(cell)
		named[h.side] = named[h.side] || counts(h)
	}
	return named
}

// isHeader reports whether r names one side, and the other side or some kind of address.
func isHeader(r row) bool {
	named := namedIn(r, func(h header) bool { return h.side != neither || h.mentions(addressWords) })
	return named[oldSide] && named[newSide] || named[neither] && (named[oldSide] || named[newSide])
}

// isPlainHeader is true for "From, To" and "IP, New IP", and false for a title such as "Old site, New site".
func isPlainHeader(r row) bool {
	named := namedIn(r, header.isPlain)
	return isHeader(r) && (named[oldSide] || named[newSide])
}

// isClearHeader is true for "Old IP, New IP", which no title or row of data would say.
func isClearHeader(r row) bool {
	named := namedIn(r, func(h header) bool { return h.isPlain() && !h.direction })
	return named[oldSide] && named[newSide]
}
