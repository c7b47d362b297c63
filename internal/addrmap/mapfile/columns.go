package mapfile

import (
	"cmp"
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
	// kind is that of the last cell that could be an address.
	kind addrmap.Kind
}

func columnsOf(head row, below []row) (columns []column) {
	for n, r := range append([]row{head}, below...) {
		for i, cell := range r.cells {
			if i == len(columns) {
				columns = append(columns, column{header: parseHeader(head.cell(i)), index: i})
			}
			c, kind := &columns[i], addrmap.KindOf(cell)
			switch _, isIP := address.ParseIP(cell); {
			case n == 0 || cell == "":
			case strings.HasPrefix(cell, "255.") || strings.Trim(cell, "0123456789-") == "": // a mask or a date
				c.others++
			case isIP:
				c.addresses, c.ips, c.kind = c.addresses+1, c.ips+1, kind
			case looksLikeAddress(cell):
				c.addresses, c.kind = c.addresses+1, cmp.Or(kind, c.kind)
			case kind != 0:
				c.words, c.kind = c.words+1, kind
			default:
				c.others++
			}
		}
	}
	return columns
}

func (c column) couldHoldAddresses() bool { return c.addresses > 0 || c.words > c.others }

// holdsAddresses asks more: mere words count under a header such as Host or Old, and not under Owner or Old site.
func (c column) holdsAddresses() bool {
	return c.addresses > 0 || c.couldHoldAddresses() && (c.mentions(addressWords) || c.isPlain() && c.side != neither)
}

// isSure is false for mere words under From or Target, which may be sites or people.
func (c column) isSure() bool { return c.addresses > 0 || !c.direction || c.mentions(addressWords) }

func (c column) isClear() bool { return c.isPlain() && c.holdsAddresses() }

// isAboutNetwork tells the IP addresses that stand beside a host's in a network plan, and never have queues.
func (c column) isAboutNetwork() bool { return c.ips > 0 && c.mentions(" gateway gw router dns ") }

func (c column) pairsWith(other column) bool {
	return slices.Equal(c.subject, other.subject) || c.isPlain() && other.isPlain() && c.mentions(ipWords) && other.mentions(ipWords)
}

func where(columns []column, keep func(column) bool) []column {
	return slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return !keep(c) })
}

// prefer narrows the columns by each test in turn, unless none would be left.
func prefer(columns []column, tests ...func(column) bool) []column {
	for _, fits := range tests {
		if kept := where(columns, fits); len(kept) > 0 {
			columns = kept
		}
	}
	return columns
}

// candidates returns the columns that could be meant for each side. One each settles it.
func candidates(all []column) (sides [2][]column) {
	// Gateways and DNS servers are the map only if nothing else could be, as under "Old IP or DNS".
	hasHosts := slices.ContainsFunc(all, func(c column) bool {
		return !c.isAboutNetwork() && (c.addresses > 0 || c.side != neither && c.isClear())
	})
	all = prefer(all, func(c column) bool { return c.isAboutNetwork() != hasHosts })
	sides = [2][]column{named(all, oldSide), named(all, newSide)}
	if len(sides[oldSide]) != 1 || len(sides[newSide]) != 1 {
		return sides
	}
	chosen := [2]column{sides[oldSide][0], sides[newSide][0]}
	rest := where(all, func(c column) bool {
		return c.holdsAddresses() && c.index != chosen[oldSide].index && c.index != chosen[newSide].index
	})
	if c := chosen[oldSide]; c.pairsWith(chosen[newSide]) {
		// A pair that need not be hosts, such as two sites or subnets, is in doubt if two other columns could be the map.
		rest = where(rest, func(r column) bool { return r.addresses > 0 || r.side != neither || c.kind == addrmap.Block })
		if len(rest) < 2 || c.isPlain() && c.isSure() && c.kind != addrmap.Block {
			return sides
		}
	}
	for s, c := range chosen {
		other := chosen[1-s]
		sides[s] = append(sides[s], where(rest, func(rival column) bool {
			switch {
			case rival.side == side(1-s):
				return false
			case c.pairsWith(other) || !c.holdsAddresses() || !c.isSure():
				return true
			case c.isClear() && c.side != neither: // Beside "Old IP", "DR IP" could as well be meant as "New server".
				return c.ips == 0 && other.ips > 0 && rival.ips > 0 && (rival.side == neither || rival.mentions(ipWords))
			}
			return slices.ContainsFunc(chosen[:], func(c column) bool { return c.kind == rival.kind && (c.ips > 0) == (rival.ips > 0) })
		})...)
	}
	return sides
}

// named returns the columns whose headers name a side best.
func named(all []column, s side) []column {
	hasPartner := func(c column, s side) bool {
		return slices.ContainsFunc(all, func(other column) bool { return other.side == s && other.couldHoldAddresses() && c.pairsWith(other) })
	}
	isPaired := func(c column) bool { return c.couldHoldAddresses() && hasPartner(c, 1-s) }
	marked := prefer(where(all, func(c column) bool { return c.side == s }),
		column.couldHoldAddresses, column.isClear, column.isPlain, column.isSure, isPaired, column.holdsAddresses)
	unmarked := where(all, func(c column) bool { return c.side == neither && c.isClear() && c.mentions(addressWords) })
	// Beside "New IP", a column headed "IP" holds the old address.
	halves := where(unmarked, func(c column) bool { return isPaired(c) && !hasPartner(c, s) })
	switch hasClear := len(marked) > 0 && marked[0].isClear(); {
	case hasClear && s == oldSide:
		return append(marked, halves...)
	case !hasClear && len(halves) > 0:
		return halves
	case s == oldSide && len(unmarked) > 0 && !slices.ContainsFunc(marked, func(c column) bool { return c.holdsAddresses() || isPaired(c) }):
		return unmarked
	}
	return marked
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
	return strings.Contains(cell, ":") || kind != addrmap.Host || len(labels) > 1 && (len(last) > 1 || hasDigit(last)) && !isIn(ipWords+"hostname ", last)
}
