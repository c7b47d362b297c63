package mapfile

import (
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/internal/addrmap"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
)

// column is a header and a count of what stands below it.
type column struct {
	header
	index int
	// addresses counts the cells that cannot be anything else, and ips those of them
	// that are IP addresses. words could be host names, and others could not.
	addresses, ips, words, others int
}

func columnsOf(head row, below []row) (columns []column) {
	width := len(head.cells)
	for _, r := range below {
		width = max(width, len(r.cells))
	}
	for i := range width {
		columns = append(columns, column{header: parseHeader(head.cell(i)), index: i})
	}
	for _, r := range below {
		for i, cell := range r.cells {
			_, isIP := address.ParseIP(cell)
			switch c := &columns[i]; {
			case cell == "":
			case isIP:
				c.addresses, c.ips = c.addresses+1, c.ips+1
			case looksLikeAddress(cell):
				c.addresses++
			case isValid(cell):
				c.words++
			default:
				c.others++
			}
		}
	}
	return columns
}

func (c column) couldHoldAddresses() bool { return c.addresses > 0 || c.words > c.others }

// isRivalOf reports whether c holds something that could as well be meant as what chosen holds.
func (c column) isRivalOf(chosen column) bool {
	if chosen.addresses == 0 {
		return c.addresses > 0 || c.mentionsAddress() && c.couldHoldAddresses()
	}
	return c.addresses > 0 && (c.ips > 0) == (chosen.ips > 0)
}

// isAboutNetwork tells the addresses that stand beside a host's in a network plan, and never have queues.
func (c column) isAboutNetwork() bool {
	isOne := func(word string) bool { return strings.Contains(" gateway gw router mask netmask ", " "+word+" ") }
	return slices.ContainsFunc(c.subject, isOne) || slices.Contains(c.subject, "dns") && c.ips > 0
}

func (c column) pairsWith(other column) bool { return slices.Equal(c.subject, other.subject) }

func where(columns []column, keep func(column) bool) []column {
	return slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return !keep(c) })
}

// prefer keeps the columns that fit, or all if none does.
func prefer(columns []column, fits func(column) bool) []column {
	if kept := where(columns, fits); len(kept) > 0 {
		return kept
	}
	return columns
}

// candidates returns the columns that could be meant for each side. Two headers
// that are a plain pair, such as "Old IP" and "New IP", settle it. Any other
// column stands only if no column beside it holds the same kind of address.
func candidates(all []column) (sides [2][]column, certain bool) {
	all = where(all, func(c column) bool { return !c.isAboutNetwork() })
	var marked [2][]column
	for s := range marked {
		marked[s] = prefer(where(all, func(c column) bool { return c.side == side(s) }), column.couldHoldAddresses)
		marked[s] = prefer(prefer(marked[s], column.isPlain), func(c column) bool { return !c.direction || c.addresses > 0 || c.mentionsAddress() })
	}
	for s := range sides {
		sides[s] = where(marked[s], func(c column) bool { return c.isPlain() && slices.ContainsFunc(marked[1-s], c.pairsWith) })
	}
	if len(sides[oldSide]) > 0 {
		return sides, true
	}
	unmarked := where(all, func(c column) bool { return c.side == neither && c.couldHoldAddresses() })
	for s := range sides {
		// Beside "New IP", a column headed "IP" holds the old address.
		halves := where(unmarked, func(c column) bool {
			return c.isPlain() && c.mentionsAddress() && slices.ContainsFunc(marked[1-s], func(other column) bool {
				return c.pairsWith(other) || len(other.subject) == 0 && !other.direction && len(marked[s]) == 0
			})
		})
		if sides[s] = append(where(marked[s], column.isPlain), halves...); len(sides[s]) == 0 {
			sides[s] = marked[s]
		}
	}
	if len(sides[oldSide]) == 0 {
		sides[oldSide] = where(unmarked, func(c column) bool { return c.isPlain() && c.mentionsAddress() })
	}
	if len(sides[oldSide]) != 1 || len(sides[newSide]) != 1 {
		return sides, false
	}
	chosen := [2]column{sides[oldSide][0], sides[newSide][0]}
	isPair, certain := chosen[oldSide].pairsWith(chosen[newSide]), true
	for s, c := range chosen {
		other := chosen[1-s]
		sides[s] = append(sides[s], where(all, func(rival column) bool {
			switch {
			case rival.index == c.index || rival.index == other.index || rival.side == side(1-s) || isPair && c.isPlain():
				return false
			case c.isPlain() && c.side != neither: // "DR IP" beside "Old IP" is a rival of "New server".
				return rival.isRivalOf(other) && slices.ContainsFunc(rival.subject, func(word string) bool { return slices.Contains(other.subject, word) })
			}
			return rival.isRivalOf(c)
		})...)
		certain = certain && (isPair || c.isPlain() || c.mentionsAddress())
	}
	return sides, certain
}

func isValid(cell string) bool { return addrmap.KindOf(cell) != 0 }

// looksLikeAddress reports whether cell was meant as an address, valid or not.
// A name without a domain could be any word, and so does not count.
func looksLikeAddress(cell string) bool {
	kind := addrmap.KindOf(cell)
	if kind == 0 {
		return strings.Count(cell, ".") == 3 && strings.Trim(cell, "0123456789./:") == ""
	}
	// R saves the header "Old IP" as Old.IP.
	labels := strings.Split(strings.ToLower(strings.Trim(cell, ".")), ".")
	last := labels[len(labels)-1]
	return strings.Contains(cell, ":") || kind != addrmap.Host || len(labels) > 1 && (len(last) > 1 || hasDigit(last)) && !isIPWord(last) && last != "hostname"
}
