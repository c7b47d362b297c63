package analyze

import "github.com/mqrescue/mqrescue/dump"

// lifecycle is a placeholder.
type lifecycle struct{}

func (l *lifecycle) add(*dump.Block, int64) error { return nil }
func (l *lifecycle) findings() []dump.Finding     { return nil }
