package dotnet

import (
	"cmp"
	"errors"
	"iter"
	"slices"
	"strings"
)

// Rename gives a type, a namespace or an assembly another name.
type Rename struct{ from, to name }

// name is one side of a Rename. An empty part matches anything, or is left as it is.
type name struct {
	// typ is a type or a namespace.
	typ, assembly string
	// details are those of the assembly, such as Version=1.0.0.0.
	details []string
}

var (
	identifier = pattern(`^[^\pC\pZ.+,;=*&\[\]\\"]+([.+ ][^\pC\pZ.+,;=*&\[\]\\"]+)*$`)
	detail     = pattern(`^\w+=[\w.-]+$`)
)

// ParseRename reads the two sides of a rule, which take one of three forms:
//
//	Shop.Order                  every type, namespace and assembly of that name
//	Shop.Order, Shop.Contracts  a type or namespace that moves to another assembly
//	Shop, Version=2.0.0.0       an assembly whose details change
func ParseRename(from, to string) (Rename, error) {
	before, err := parseName(from)
	after, err2 := parseName(to)
	if err = cmp.Or(err, err2); err != nil {
		return Rename{}, err
	}
	if before.assembly != "" || after.assembly != "" {
		if before.isAssembly() || after.isAssembly() {
			return Rename{}, errors.New("one side is a type with its assembly, and the other only an assembly")
		}
		return Rename{before, after}, nil
	}
	if before.isAssembly() || after.isAssembly() {
		return Rename{name{"", before.typ, before.details}, name{"", after.typ, after.details}}, nil
	}
	return Rename{before, after}, nil
}

func (n name) isAssembly() bool { return n.assembly == "" && len(n.details) > 0 }

func parseName(text string) (name, error) {
	parts := splitList(text)
	n := name{typ: parts[0], details: parts[1:]}
	if len(parts) > 1 && identifier().MatchString(parts[1]) {
		n.assembly, n.details = parts[1], parts[2:]
	}
	if !identifier().MatchString(n.typ) || strings.ContainsAny(n.typ, "<>") ||
		slices.ContainsFunc(n.details, func(d string) bool { return !detail().MatchString(d) }) {
		return name{}, errors.New("write a whole name without wildcards or type arguments, such as Shop.Order, Shop.Order+Line or Shop")
	}
	return n, nil
}

func splitList(text string) []string {
	parts := strings.Split(text, ",")
	for i, part := range parts {
		parts[i] = strings.TrimSpace(part)
	}
	return parts
}

// Renames are applied together, so two names can be swapped. Where several fit, the longest old name counts.
type Renames []Rename

// Type renames a type's name as .NET writes it, with or without its assembly, and its type arguments.
func (rs Renames) Type(text string) string { return rs.qualified(text, 0) }

// maxArgumentDepth bounds the work on a name. Deeper type arguments are left as they are.
const maxArgumentDepth = 100

func (rs Renames) qualified(text string, depth int) string {
	typ, assembly, hasAssembly := cutOutside(text)
	typ, assembly = rs.class(typ, assembly, depth)
	if hasAssembly {
		return typ + "," + assembly
	}
	return typ
}

// Class is Type for a format that stores a type and its assembly apart. The assembly may be empty.
func (rs Renames) Class(typ, assembly string) (newType, newAssembly string) {
	return rs.class(typ, assembly, 0)
}

func (rs Renames) class(typ, assembly string, depth int) (newType, newAssembly string) {
	plain, arguments := typ, ""
	if at := strings.IndexByte(typ, '['); at >= 0 {
		plain, arguments = typ[:at], rs.arguments(typ[at:], depth)
	}
	var best Rename
	for _, r := range rs {
		if len(r.from.typ) > len(best.from.typ) && holds(r.from.typ, strings.TrimSpace(plain)) && r.from.fits(assembly) {
			best = r
		}
	}
	typ = strings.Replace(plain, best.from.typ, best.to.typ, 1) + arguments
	if best.to.assembly != "" && assembly != "" {
		return typ, best.to.replace(assembly)
	}
	return typ, rs.Assembly(assembly)
}

// holds reports whether outer is typ, or its namespace, or a class that it is nested in.
func holds(outer, typ string) bool {
	rest, ok := strings.CutPrefix(typ, outer)
	return ok && (rest == "" || strings.IndexByte(".+`*&", rest[0]) >= 0)
}

// arguments renames within a list such as [[A, Lib],B], which the brackets of an array may follow.
func (rs Renames) arguments(text string, depth int) string {
	end := indexOutside(text[1:], ']') + 1
	if end == 0 || depth == maxArgumentDepth {
		return text
	}
	var renamed []string
	for rest, more := text[1:end], true; more; {
		var argument string
		argument, rest, more = cutOutside(rest)
		first, last := strings.IndexByte(argument, '['), strings.LastIndexByte(argument, ']')
		if first >= 0 && first < last && strings.TrimSpace(argument[:first]) == "" {
			argument = argument[:first+1] + rs.qualified(argument[first+1:last], depth+1) + argument[last:]
		} else {
			argument, _ = rs.class(argument, "", depth+1)
		}
		renamed = append(renamed, argument)
	}
	return "[" + strings.Join(renamed, ",") + text[end:]
}

// cutOutside cuts text at its first comma outside brackets.
func cutOutside(text string) (before, after string, found bool) {
	if at := indexOutside(text, ','); at >= 0 {
		return text[:at], text[at+1:], true
	}
	return text, "", false
}

func indexOutside(text string, wanted byte) int {
	for at, depth := 0, 0; at < len(text); at++ {
		switch c := text[at]; {
		case c == wanted && depth == 0:
			return at
		case c == '\\':
			at++
		case c == '[':
			depth++
		case c == ']':
			depth--
		}
	}
	return -1
}

// Assembly renames an assembly's name. Its version, culture and key stay, unless the rule gives others.
func (rs Renames) Assembly(text string) string {
	for _, r := range rs {
		from, to := r.from, r.to
		if from.assembly == "" && to.assembly == "" {
			from.assembly, to.assembly = from.typ, to.typ
		} else if from.typ != "" {
			continue
		}
		if from.fits(text) {
			return to.replace(text)
		}
	}
	return text
}

func (n name) fits(assembly string) bool {
	if n.assembly == "" {
		return true
	}
	stored := splitList(assembly)
	return stored[0] == n.assembly && !slices.ContainsFunc(n.details, func(d string) bool {
		return !slices.ContainsFunc(stored[1:], func(s string) bool { return strings.EqualFold(s, d) })
	})
}

func (n name) replace(assembly string) string {
	parts := strings.Split(assembly, ",")
	parts[0] = strings.Replace(parts[0], strings.TrimSpace(parts[0]), n.assembly, 1)
	for _, d := range n.details {
		key, _, _ := strings.Cut(d, "=")
		at := slices.IndexFunc(parts[1:], func(part string) bool {
			stored, _, _ := strings.Cut(part, "=")
			return strings.EqualFold(strings.TrimSpace(stored), key)
		})
		if at < 0 {
			parts = append(parts, " "+d)
		} else {
			parts[at+1] = " " + d
		}
	}
	return strings.Join(parts, ",")
}

// Short yields the rules that may be for a class of which only the name without its namespace
// is known: the whole name that each takes it for, and its new short name.
func (rs Renames) Short(short string) iter.Seq2[string, string] {
	plain, _, _ := strings.Cut(short, "`")
	return func(yield func(whole, renamed string) bool) {
		for _, r := range rs {
			old := ShortName(r.from.typ)
			if old != "" && (old == short || old == plain) && !yield(r.from.typ, ShortName(r.to.typ)+short[len(old):]) {
				return
			}
		}
	}
}

// ShortName returns a type's name without its namespace and the classes that it is nested in.
func ShortName(typ string) string { return typ[strings.LastIndexAny(typ, ".+")+1:] }
