package mapfile

import (
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/internal/addrmap"
)

// isShifted reports whether an address has slipped past the header's last column, pushed by a stray delimiter.
func (l layout) isShifted(r row) bool {
	width := len(l.header.cells)
	if width == 0 || len(r.cells) <= width {
		return false
	}
	nothingBefore := max(l.columns[oldSide], l.columns[newSide]) == 1 && r.cells[0] != ""
	return !nothingBefore && slices.ContainsFunc(r.cells[width:], looksLikeAddress)
}

// isAside reports whether r is a subtitle, a total or a remark, not a rule with a fault.
func isAside(r row, rule addrmap.Rule) bool {
	if rule.Old == "" && rule.New == "" {
		return true
	}
	if slices.ContainsFunc(r.cells, looksLikeAddress) {
		return false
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
	if len(words) == 0 || looksLikeAddress(words[0]) {
		return nil
	}
	if len(words) == 2 && isValid(words[0]) && isValid(words[1]) && (strings.ContainsAny(words[0], "0123456789") || looksLikeAddress(words[1])) {
		return nil
	}
	return words
}

func firstFilled(r row) int {
	return slices.IndexFunc(r.cells, func(cell string) bool { return cell != "" })
}

func firstCell(r row) string { return r.cells[firstFilled(r)] }

func isOneCell(r row) bool { return firstFilled(r) == len(r.cells)-1 }

// withoutComment drops a # and what follows it after a host or block. A queue name may hold one.
func withoutComment(cell string) string {
	value, _, _ := strings.Cut(cell, " #")
	if kind, err := addrmap.KindOf(value); err != nil || kind == addrmap.Queue {
		return cell
	}
	return strings.TrimSpace(value)
}

// isPlaceholder catches the words that stand for an undecided address, since most would pass as host names.
func isPlaceholder(cell string) bool {
	switch strings.ToLower(cell) {
	case "tbd", "tbc", "tba", "todo", "n/a", "na", "none", "null", "unknown", "pending", "same", "unchanged", "retired", "decommissioned", "dhcp":
		return true
	}
	return false
}
