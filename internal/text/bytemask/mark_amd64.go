//go:build !purego

package bytemask

import "golang.org/x/sys/cpu"

func (s *Set) markWords(words []uint64, text []byte) {
	if len(words) == 0 || !cpu.X86.HasAVX2 {
		s.markPortable(words, text)
		return
	}
	_ = text[64*len(words)-1] // The kernel checks no bounds.
	markAVX2(s, &words[0], &text[0], len(words))
}

//go:noescape
func markAVX2(s *Set, words *uint64, text *byte, count int)
