package filter

import "github.com/mqrescue/mqrescue/internal/source/valuelist"

// ReadList reads the values for IN @FILE.
func ReadList(name string) ([]string, error) { return valuelist.ForSelector(name) }
