package mapfile

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/internal/addrmap"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
	"github.com/mqrescue/mqrescue/internal/text/textfile"
)

var errNoRules = errors.New("holds no rules; it needs a column of old addresses and a column of new ones")

func (t *table) sheet(o Options) (Sheet, error) {
	l, err := t.layout(o)
	if err != nil {
		return Sheet{}, err
	}
	var sheet Sheet
	var faults []error
	for i, r := range t.rows {
		rule := addrmap.Rule{Old: withoutComment(l.cell(r, oldSide)), New: withoutComment(l.cell(r, newSide)), Place: t.place(r)}
		switch {
		case i < l.first:
			if looksLikeAddress(rule.Old) && looksLikeAddress(rule.New) {
				return Sheet{}, fmt.Errorf("%s: this looks like a rule, but stands above the header in %s %d; move it below, or delete it", rule.Place, t.unit, l.header.number)
			}
		case l.isRepeatedHeader(r):
			if l, err = t.layoutUnder(i, o); err != nil {
				return Sheet{}, err
			}
		case l.isShifted(r):
			faults = append(faults, fmt.Errorf("%s: its addresses do not line up with the header; look for a missing cell, or a delimiter in a cell that is not quoted", rule.Place))
		case isAside(r, rule):
		case l.garbledCell(r) != "":
			faults = append(faults, fmt.Errorf("%s: %s is not text in %s; save the sheet as .xlsx or as CSV UTF-8", rule.Place, address.Quote(l.garbledCell(r)), textfile.Encodings))
		case l.isRemark(rule):
			faults = append(faults, fmt.Errorf("%s: the new address is %s, which reads as a remark, not a host; fill it in or drop the row, or give that rule outside the sheet", rule.Place, address.Quote(rule.New)))
		default:
			sheet.add(l, r, rule)
		}
	}
	if len(faults) > 0 {
		return Sheet{}, addrmap.JoinFaults(faults)
	}
	if len(sheet.Rules) == 0 {
		return Sheet{}, fmt.Errorf("%s %w", t.name, errNoRules)
	}
	if len(sheet.Others[0]) == 0 {
		sheet.Others = nil
	}
	return sheet, nil
}

func (s *Sheet) add(l layout, r row, rule addrmap.Rule) {
	if s.Rules = append(s.Rules, rule); len(s.Rules) == 1 {
		isTaken := func(name string) bool {
			return name == "" || name == l.cell(l.header, oldSide) || name == l.cell(l.header, newSide)
		}
		s.Layout, s.Others = l.String(), [][]string{slices.DeleteFunc(slices.Clone(l.header.cells), isTaken)}
	}
	var cells []string
	for _, name := range s.Others[0] {
		cells = append(cells, r.shown(l.header.index(name)))
	}
	s.Others = append(s.Others, cells)
}

// garbledCell returns the old or new address of r, if it holds bytes that are not text.
func (l layout) garbledCell(r row) string {
	for _, c := range l.columns {
		if value, _, _ := strings.Cut(r.garbled[c.index], " #"); strings.Contains(value, notText) || strings.Contains(value, `\`) {
			return r.garbled[c.index]
		}
	}
	return ""
}

// isRepeatedHeader reports whether sheets were joined at r, or the earlier header was a title.
func (l layout) isRepeatedHeader(r row) bool {
	if r.index(l.cell(l.header, oldSide)) >= 0 && r.index(l.cell(l.header, newSide)) >= 0 {
		return true
	}
	// Hosts may be called source and target, but hardly Source and Target or from and to, and they have no space.
	isHeading := func(cell string) bool {
		word := strings.ToLower(cell)
		return isIn(sideWords, word) && (word != cell || word == "from" || word == "to")
	}
	isNoRule := !isValid(l.cell(r, oldSide)) || isHeading(l.cell(r, oldSide)) && isHeading(l.cell(r, newSide))
	return isNoRule && !r.hasAddress() && isHeader(r)
}

// isRule reports whether r is two valid addresses and more than the bare words Old and New.
func isRule(r row) bool {
	if len(r.cells) != 2 || !isValid(r.cells[0]) || !isValid(r.cells[1]) {
		return false
	}
	h := parseHeader(r.cells[0])
	return h.side == neither || h.mentions(addressWords) && r.cells[0] == strings.ToLower(r.cells[0]) && !strings.Contains(r.cells[0], "_")
}

// isShifted reports whether an address has slipped past the header's last column, pushed by a stray delimiter.
func (l layout) isShifted(r row) bool {
	width := len(l.header.cells)
	nothingBefore := max(l.columns[oldSide].index, l.columns[newSide].index) == 1 && r.cells[0] != ""
	return width > 0 && len(r.cells) > width && !nothingBefore && slices.ContainsFunc(r.cells[width:], looksLikeAddress)
}

// isAside reports whether r is a subtitle, a total or a remark, not a rule with a fault.
func isAside(r row, rule addrmap.Rule) bool {
	if empty := rule.Old == "" && rule.New == ""; empty || r.hasAddress() {
		return empty
	}
	switch strings.ToLower(strings.TrimRight(firstCell(r), ": ")) {
	case "total", "totals", "grand total", "sum", "count":
		return !isValid(rule.Old) || !isValid(rule.New)
	}
	words := proseWords(r)
	return words != nil && len(slices.DeleteFunc(words, func(word string) bool { return !looksLikeAddress(word) })) < 2
}

// isTitle reports whether r, above the first rule, is a sentence or a plain word.
func isTitle(r row) bool {
	return proseWords(r) != nil || isOneCell(r) && !strings.ContainsAny(firstCell(r), `0123456789.:\/@,;`)
}

// proseWords returns the words of a row that is one sentence, and nil for one
// that may be a rule with the wrong delimiter.
func proseWords(r row) []string {
	text := firstCell(r)
	if !isOneCell(r) || isValid(text) || !strings.Contains(text, " ") {
		return nil
	}
	words := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t,;|=>\"", r) })
	if len(words) == 0 || looksLikeAddress(words[0]) ||
		len(words) == 2 && isValid(words[0]) && isValid(words[1]) && (hasDigit(words[0]) || looksLikeAddress(words[1])) {
		return nil
	}
	return words
}

func hasDigit(text string) bool { return strings.ContainsAny(text, "0123456789") }

func firstCell(r row) string { return cmp.Or(r.cells...) }

func isOneCell(r row) bool { return cmp.Or(r.cells[:len(r.cells)-1]...) == "" }

// withoutComment drops a # and what follows it after a host or block. A queue name may hold one.
func withoutComment(cell string) string {
	value, _, _ := strings.Cut(cell, " #")
	if kind := addrmap.KindOf(value); kind == 0 || kind == addrmap.Queue {
		return cell
	}
	return strings.TrimSpace(value)
}

// placeholders would pass as host names, in a column of names too.
const placeholders = " tbd tbc tba todo n/a na none null unknown pending same unchanged retire retired decom decommission decommissioned dhcp "

// hostLike matches the names that are no remark: app01, APP01, newapp and localhost, but not Phase2 or Q3.
var hostLike = regexp.MustCompile(`^([a-z-]{2,}\d[a-z\d-]*|[A-Z-]{2,}\d[A-Z\d-]*|(?i:new.+|.+(host|server)))$`)

// isRemark reports whether a rule's new address is a word such as Decom, which does not fit its column.
func (l layout) isRemark(rule addrmap.Rule) bool {
	from, to, word := l.columns[oldSide], l.columns[newSide], strings.ToLower(rule.New)
	switch {
	case rule.Old != "" && isIn(placeholders, word):
		return true
	case !isValid(rule.Old) || !isValid(word) || looksLikeAddress(word) || hostLike.MatchString(rule.New):
		return false
	case !looksLikeAddress(rule.Old) && (from.ips > 0 || from.saysIP()):
		return false // The sheet mixes rows of names with rows of IP addresses.
	}
	return to.saysIP() || !hasDigit(word) && (to.ips > 0 || to.addresses > 0 && looksLikeAddress(rule.Old) && word != rule.New)
}

// saysIP is true for "New IP", and false for "New address" and "New IP or name".
func (h header) saysIP() bool {
	return h.mentions(" ip ips ipv4 ipv6 ipaddress vip ") && !h.mentions(" or name host hostname fqdn dns ")
}
