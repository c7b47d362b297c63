package rewrite

import "github.com/mqrescue/mqrescue/internal/addrmap"

// Rule maps a host to a host, a CIDR block to one of equal size, or a whole
// queue, in any spelling, to another. [New] checks it.
type Rule struct {
	Old, New string
	// Place says where the rule was written, such as "map.csv, line 4". Errors start with it.
	Place string
}

func convertRules[To, From Rule | addrmap.Rule](rules []From) []To {
	converted := make([]To, len(rules))
	for i, rule := range rules {
		converted[i] = To(rule)
	}
	return converted
}
