package search

// Sieve looks for strings of any bytes, such as the stored forms of a number.
// It is safe for concurrent use.
type Sieve struct{ matcher Matcher }

// NewSieve prepares a search for any of forms, which are not empty.
func NewSieve(forms []string) *Sieve {
	needles := make([]needle, len(forms))
	for i, form := range forms {
		needles[i].key = form
	}
	return &Sieve{Matcher{groups: newGroups(needles, false)}}
}

// MayHold is false only if text holds none of the forms. Text that is too
// repetitive to search quickly may hold them.
func (v *Sieve) MayHold(text []byte) bool {
	s := v.matcher.newScan(text, UTF8)
	for _, g := range v.matcher.groups {
		g.search(&s)
		if s.found || s.budget < 0 {
			return true
		}
	}
	return false
}
