package input

import (
	"iter"

	"github.com/mqrescue/mqrescue/dump"
)

// Selected has narrow pick the messages of each block, and leaves out the blocks of which none is left.
func Selected(blocks iter.Seq2[*dump.Block, error], narrow func(*dump.Block) error) iter.Seq2[*dump.Block, error] {
	return func(yield func(*dump.Block, error) bool) {
		for b, err := range blocks {
			if err == nil {
				err = narrow(b)
			}
			if err == nil && b.Len() == 0 {
				b.Release()
			} else if !yield(b, err) || err != nil && !dump.IsDamage(err) {
				return
			}
		}
	}
}
