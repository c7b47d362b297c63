package filter

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mqrescue/mqrescue/internal/body/bodypath"
	"github.com/mqrescue/mqrescue/internal/jms/selector"
)

// Extractions name values inside messages. A name given twice has the values of
// both paths, and a name that is built in gives way.
type Extractions struct {
	names    []string
	patterns map[string][]bodypath.Pattern
}

// Scope is what gives names their values, beside the messages themselves.
type Scope struct {
	Extractions
	// Now decides which messages have expired.
	Now        time.Time
	deliveries *deliveries
}

// NewScope takes definitions as [ParseExtractions] does. A zero now means the present.
func NewScope(definitions []string, now time.Time) (Scope, error) {
	e, err := ParseExtractions(definitions)
	return Scope{e, cmp.Or(now, time.Now()), new(deliveries)}, err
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

// Names returns the names in the order of their first definition.
func (e Extractions) Names() []string { return e.names }

// Has reports whether name is extracted.
func (e Extractions) Has(name string) bool { return e.patterns[name] != nil }

// Known is Resolve for a name that must be known.
func (e Extractions) Known(typed string) (string, error) {
	if name := e.Resolve(strings.TrimSpace(typed)); name != "" {
		return name, nil
	}
	if near := e.suggest(typed); near != "" {
		return "", fmt.Errorf("%q is not a known name; %s", typed, didYouMean(typed, near))
	}
	return "", fmt.Errorf("%q is not a known name; use an extracted one, or %s", typed, strings.Join(plainNames(), ", "))
}

// Resolve returns the known name that typed stands for outside a selector, where case does not count. It returns "" if there is none.
func (e Extractions) Resolve(typed string) string {
	if e.Has(typed) {
		return typed
	}
	if _, isBuiltIn := builtIn[typed]; isBuiltIn {
		return typed
	}
	for _, name := range slices.Concat(e.names, slices.Sorted(maps.Keys(builtIn))) {
		if strings.EqualFold(name, strings.ReplaceAll(typed, "-", "_")) {
			return name
		}
	}
	if lower := strings.ToLower(typed); bucketWidth(lower) > 0 {
		return lower
	}
	return ""
}
