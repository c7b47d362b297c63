//go:build !amd64 || purego

package bytemask

func (s *Set) markWords(words []uint64, text []byte) { s.markPortable(words, text) }
