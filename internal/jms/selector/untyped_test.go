package selector

import (
	"errors"
	"strings"
	"testing"
)

func TestUntypedValues(t *testing.T) {
	values := map[string]Value{
		"id": UntypedValue(" 007"), "word": UntypedValue("abc"), "flag": UntypedValue("True"), "many": UntypedValue("1", "10"),
		"long": UntypedValue("9007199254740993"), "hex": UntypedValue("0x10"), "day": UntypedValue("2025-03-14T02:00:00Z"), "typed": IntegerValue(7),
	}
	dialect := Dialect{
		IsUntyped: func(name string) bool { return name != "typed" },
		ReadList:  func(string) ([]string, error) { return []string{"7", "abc"}, nil },
	}
	for source, want := range map[string]bool{
		"id = 7 AND id <> '7' AND id = typed AND id + 1 = 8": true,
		"word <> 7 AND NOT word > 7 AND NOT word <= 7":       true,
		"flag AND flag = TRUE AND NOT word":                  true,
		"many = 1 AND many > 9 AND many * 2 = 20":            true,
		"many <> 1":                     false,
		"many BETWEEN 2 AND 9":          false,
		"many * many > 0":               false,
		"many > id AND NOT many > word": true,
		"long = 9007199254740992":       false,
		"hex = 16":                      false,
		"day BETWEEN '2025-03-14' AND '2025-03-15' AND '2026' > day": true,
		"id IN (-1, 7, 'x') AND id NOT IN @list":                     true,
		"word IN (@'a list') AND typed IN @list":                     true,
		"absent NOT IN @list OR absent <> 1":                         false,
	} {
		s, err := dialect.Parse(source)
		if err != nil {
			t.Fatalf("%s: %v", source, err)
		}
		var given []Value
		for _, name := range s.Identifiers() {
			given = append(given, values[name])
		}
		if s.Match(given) != want {
			t.Errorf("%s is not %t", source, want)
		}
	}
	for _, source := range []string{"typed > 'a'", "typed IN (1)", "id IN (-typed)", "id IN @", "id = @list"} {
		if _, err := dialect.Parse(source); err == nil {
			t.Errorf("%s is accepted", source)
		}
	}
}

func TestASlipIsRecognisedFarIntoASelector(t *testing.T) {
	_, err := Parse(strings.Repeat("a = 'x' OR ", 1000) + "host = 192.0.2.1")
	if fault, ok := errors.AsType[*Error](err); !ok || !strings.Contains(fault.Fix, "'192.0.2.1'") {
		t.Errorf("got %#v", err)
	}
}
