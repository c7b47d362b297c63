package live

// IDSet is a set of lookup ids. They come in runs, so 64 neighbours share an entry.
type IDSet map[uint64]uint64

// Add puts id in the set, which must not be nil.
func (s IDSet) Add(id uint64) { s[id/64] |= 1 << (id % 64) }

// Has reports whether id is in the set.
func (s IDSet) Has(id uint64) bool { return s[id/64]&(1<<(id%64)) != 0 }
