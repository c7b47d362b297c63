package selector

import (
	"errors"
	"strings"
	"testing"
)

// answer is "yes", "no" or "unknown".
func answer(t *testing.T, dialect Dialect, source string, values map[string]Value) string {
	t.Helper()
	s, err := dialect.Parse(source)
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	var given []Value
	for _, name := range s.Identifiers() {
		given = append(given, values[name])
	}
	switch matches, err := s.Match(given); {
	case err != nil:
		return "unknown"
	case matches:
		return "yes"
	}
	return "no"
}

func TestUntypedValues(t *testing.T) {
	cut := errors.New("cut short")
	values := map[string]Value{
		"id": UntypedValue(" 007"), "word": UntypedValue("abc"), "flag": UntypedValue("True"), "many": UntypedValue("1", "10"),
		"long": UntypedValue("9007199254740993"), "hex": UntypedValue("0x10"), "day": UntypedValue("2025-03-14T02:00:00Z"), "typed": IntegerValue(7),
		"order": UntypedValue("0019"), "price": UntypedValue("0.10"), "local": UntypedValue("1.560,20"), "huge": UntypedValue("12345678901234567890123"),
		"unread": Value{}.Incomplete(cut), "begun": UntypedValue("a").Incomplete(cut),
	}
	dialect := Dialect{
		IsUntyped: func(name string) bool { return name != "typed" },
		ReadList:  func(string) ([]string, error) { return []string{"7", "abc"}, nil },
	}
	for want, sources := range map[string][]string{
		"yes": {
			"id = 7 AND id <> '7' AND id = typed AND id + 1 = 8", "word <> 7", "flag AND flag = TRUE",
			"many = 1 AND many > 9 AND many * 2 = 20", "many > id AND word > day",
			"day BETWEEN '2025-03-14' AND '2025-03-15' AND '2026' > day",
			"id IN (-1, 7, 'x') AND id NOT IN @list", "word IN (@'a list') AND typed IN @list",
			"order = 0019 AND (0019) = order AND order IN (0019) AND order BETWEEN 0018 AND 0020", "id + 010 = 17", "flag AND typed + 1 = 010",
			"price * 3 = 0.3 AND price = 1e-1 AND id / 2 = 3 AND id / 2.0 = 3.5", "huge = 12345678901234567890123",
			"begun = 'a' AND begun IS NOT NULL AND begun LIKE 'a%'", "unread = 1 OR flag",
		},
		"no": {
			"many <> 1", "many BETWEEN 2 AND 9", "long = 9007199254740992", "long = 9007199254740992.0", "huge = 12345678901234567890124", "hex = 16",
			"absent NOT IN @list OR absent <> 1", "id / 0 = 1", "order = 023",
			"begun <> 'a' OR begun NOT IN ('a') OR begun IS NULL", "unread = 1 AND NOT flag", "unread = 1 AND absent = 1", "unread = absent",
		},
		"unknown": {
			"word > 7", "NOT word > 7", "many > word", "word", "NOT word", "word = FALSE", "word + 1 = 2", "many * many > 0", "local = 1560.2", "local <> 5",
			"unread IS NULL", "unread IS NOT NULL", "unread <> 'a'", "NOT unread = 'a'", "unread NOT IN @list", "unread NOT LIKE 'a'", "NOT unread",
			"unread NOT BETWEEN 1 AND 2", "unread + 1 > 0", "NOT (unread = 1 AND absent = 1)", "unread = 1 OR absent = 1",
			"begun = 'b'", "begun <> 'b'", "begun NOT IN @list",
		},
	} {
		for _, source := range sources {
			if got := answer(t, dialect, source, values); got != want {
				t.Errorf("%s is %s, want %s", source, got, want)
			}
		}
	}
	for _, source := range []string{"typed > 'a'", "typed = 019", "typed IN (1)", "id IN (-typed)", "id IN @", "id = @list"} {
		if _, err := dialect.Parse(source); err == nil {
			t.Errorf("%s is accepted", source)
		}
	}
}

func TestASlipIsRecognisedFarIntoASelector(t *testing.T) {
	_, err := Dialect{}.Parse(strings.Repeat("a = 'x' OR ", 1000) + "host = 192.0.2.1")
	if fault, ok := errors.AsType[*Error](err); !ok || !strings.Contains(fault.Fix, "'192.0.2.1'") {
		t.Errorf("got %#v", err)
	}
}
