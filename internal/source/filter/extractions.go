package filter

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/internal/body/bodypath"
	"github.com/mqrescue/mqrescue/internal/jms"
	"github.com/mqrescue/mqrescue/internal/jms/selector"
)

// Extractions name values inside messages. A name given twice has the values of
// both paths, and a name that is built in gives way.
type Extractions struct {
	names    []string
	patterns map[string][]bodypath.Pattern
}

// ParseExtractions reads definitions of the form NAME=PATH. A PATH alone is named after its last step.
func ParseExtractions(definitions []string) (Extractions, error) {
	e := Extractions{patterns: map[string][]bodypath.Pattern{}}
	for _, definition := range definitions {
		name, path, named := strings.Cut(definition, "=")
		if !named {
			name, path = definition[strings.LastIndexAny(definition, "/:.@")+1:], definition
		}
		name = strings.TrimSpace(name)
		pattern, err := bodypath.Parse(strings.TrimSpace(path))
		if err != nil {
			return e, fmt.Errorf("cannot extract %q: %w", definition, err)
		}
		if !selector.IsName(name) && !isHeaderName(pattern, name) {
			return e, fmt.Errorf("cannot extract %q: write NAME=PATH, as in order_id=Order/Id, where NAME has only letters, digits and _, "+
				"begins with no digit, and is no word of the selector language", definition)
		}
		if !e.Has(name) {
			e.names = append(e.names, name)
		}
		e.patterns[name] = append(e.patterns[name], pattern)
	}
	return e, nil
}

// isHeaderName lets a header name its own column, whatever characters it has.
func isHeaderName(p bodypath.Pattern, name string) bool {
	header, ok := p.Header()
	return ok && header == name
}

// PropertyExtraction returns the definition that names a JMS property or a bus header after itself.
func PropertyExtraction(name string) string { return name + "=" + bodypath.HeaderPath(name) }

// IsBrokerProperty reports whether name is of the kind that JMS or WebLogic sets, and so is no slip even where no message has it.
func IsBrokerProperty(name string) bool {
	return strings.HasPrefix(name, "JMSX") || strings.HasPrefix(name, "JMS_")
}

// Names returns the names in the order of their first definition.
func (e Extractions) Names() []string { return e.names }

// Has reports whether name is extracted.
func (e Extractions) Has(name string) bool { return e.patterns[name] != nil }

// knows reports whether name is extracted or built in. To a selector, any other name is a JMS property.
func (e Extractions) knows(name string) bool {
	_, isBuiltIn := builtIn[name]
	return e.Has(name) || isBuiltIn || slices.Contains(jms.Headers(), name)
}

// Resolve returns the known name that typed stands for outside a selector, where case does not count. It returns "" if there is none.
func (e Extractions) Resolve(typed string) string {
	if e.knows(typed) {
		return typed
	}
	for _, name := range slices.Concat(e.names, slices.Sorted(maps.Keys(builtIn)), jms.Headers()) {
		if strings.EqualFold(name, strings.ReplaceAll(typed, "-", "_")) {
			return name
		}
	}
	return ""
}

// NeedsWholeMessages reports whether a typed name reads a message's acknowledgment or looks inside it.
func NeedsWholeMessages(typed string) bool {
	name := Extractions{}.Resolve(typed)
	return name == acknowledgedName || sourceOf(name, false).needs&needContent != 0
}

// Suggest returns a known name that the typed one may be a slip for, or "".
func (e Extractions) Suggest(typed string, others ...string) string {
	known := slices.Concat(e.names, others, msmqNames(), jms.Headers())
	if i := slices.IndexFunc(known, func(name string) bool { return name != typed && alike(typed, name) }); i >= 0 {
		return known[i]
	}
	return ""
}
