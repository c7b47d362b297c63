package dotnet

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
)

func renames(t testing.TB, rules string) (rs Renames) {
	t.Helper()
	for rule := range strings.SplitSeq(rules, ";") {
		from, to, _ := strings.Cut(rule, ">")
		r, err := ParseRename(from, to)
		if err != nil {
			t.Fatalf("%s: %v", rule, err)
		}
		rs = append(rs, r)
	}
	return rs
}

func TestOnlyWholeNamesAreRenamed(t *testing.T) {
	for _, c := range [][3]string{
		{"Shop.Order>Sales.Deal", "Shop.Order", "Sales.Deal"},
		{"Shop.Order>Sales.Deal", "Shop.OrderLine, Shop.Orders", ""},
		{"Shop.Order>Sales.Deal", "My.Shop.Order", ""},
		{"Order>Deal", "Shop.Order", ""},
		{"Shop.Order>Sales.Deal", "Shop.Order+Line[,][], Shop", "Sales.Deal+Line[,][], Shop"},
		{"Shop>Store", "Shop.Sub.Order,Shop, Version=1.0.0.0", "Store.Sub.Order,Store, Version=1.0.0.0"},
		{"Shop>Store", "Shopping.Cart, Shop.Contracts", ""},
		{"Version>V", "A, B, Version=1.0.0.0", ""},
		{"Shop>Store", "D`2[[Shop.A, Shop],[L`1[[Shop.B[], Shop, Culture=neutral]], mscorlib]][], System", "D`2[[Store.A, Store],[L`1[[Store.B[], Store, Culture=neutral]], mscorlib]][], System"},
		{"Shop.A>X", "D`2[Shop.A, L`1[Shop.A]]", "D`2[X, L`1[X]]"},
		{"Shop.Box>Shop.Crate", "Shop.Box`1[[Shop.Boxer, S]]", "Shop.Crate`1[[Shop.Boxer, S]]"},
		{"A>B;B>A", "D`2[[A, L],[B, L]]", "D`2[[B, L],[A, L]]"},
		{"Shop>Store;Shop.Order>Sales.Order", "Shop.Order, Shop", "Sales.Order, Store"},
		{"Shop.Order, Shop>Shop.Order, Contracts", "L`2[[Shop.Order, Shop, Version=1.0.0.0],[Shop.Line, Shop]]", "L`2[[Shop.Order, Contracts, Version=1.0.0.0],[Shop.Line, Shop]]"},
		{"Shop.Order, Other>X, Y", "Shop.Order, Shop", ""},
		{"Shop>Store, Version=2.0.0.0", "Shop.Order, Shop, Version=1.0.0.0, Culture=neutral", "Shop.Order, Store, Version=2.0.0.0, Culture=neutral"},
		{"Shop, Version=3.0.0.0>Store", "Shop.Order, Shop, Version=1.0.0.0", ""},
	} {
		want := c[2]
		if want == "" {
			want = c[1]
		}
		if got := renames(t, c[0]).Type(c[1]); got != want {
			t.Errorf("%s makes %q of %q, want %q", c[0], got, c[1], want)
		}
	}
	for _, bad := range []string{"", "Shop.", "Shop.*", "List<Order>", "L`1[[A]]", "A,", "A, B, C", "A\nB"} {
		if _, err := ParseRename("A", bad); err == nil {
			t.Errorf("%q was taken for a name", bad)
		}
	}
}

func FuzzRename(f *testing.F) {
	f.Add("D`2[[Shop.A, Shop],[L`1[[Shop.B[], Shop, Culture=neutral]], mscorlib]][], System")
	there, back := renames(f, "Shop>Zq"), renames(f, "Zq>Shop")
	f.Fuzz(func(t *testing.T, text string) {
		if got := back.Type(there.Type(text)); got != text && !strings.Contains(text, "Zq") {
			t.Errorf("%q came back as %q", text, got)
		}
	})
}

func TestParsingIsExact(t *testing.T) {
	through := map[string]func(string) (string, bool){
		"guid":     func(s string) (string, bool) { v, ok := ParseGUID(s); return string(AppendGUID(nil, v[:])), ok },
		"decimal":  func(s string) (string, bool) { v, ok := ParseDecimal(s); return string(AppendDecimal(nil, v[:])), ok },
		"duration": func(s string) (string, bool) { v, ok := ParseDuration(s); return string(AppendDuration(nil, v)), ok },
		"single":   func(s string) (string, bool) { v, ok := ParseFloat(s, 32); return string(AppendFloat(nil, v, 32)), ok },
		"bool":     func(s string) (string, bool) { v, ok := ParseBool(s); return strconv.FormatBool(v), ok },
		"time": func(s string) (string, bool) {
			ticks, offset, zoned, ok := ParseDateTime(s)
			return fmt.Sprint(string(AppendDateTime(nil, uint64(ticks))), " ", offset, zoned), ok
		},
	}
	const guid = "8286d046-9740-a3e4-95cf-ff46699c73c4"
	for _, c := range [][3]string{
		{"guid", "{" + strings.ToUpper(guid) + "}", guid}, {"guid", guid[1:]},
		{"decimal", "-079228162514264337593543950.335", "-79228162514264337593543950.335"}, {"decimal", "1.50", "1.50"},
		{"decimal", "79228162514264337593543950336"}, {"decimal", "1,5"}, {"decimal", "1e3"},
		{"duration", "-P10675199DT2H48M5.4775808S", "-P10675199DT2H48M5.4775808S"}, {"duration", "P10675199DT2H48M5.4775808S"},
		{"duration", "1.02:30:00.5", "P1DT2H30M0.5S"}, {"duration", "PT90M", "PT1H30M"}, {"duration", "P"}, {"duration", "P1M"}, {"duration", "5"},
		{"single", "0.10", "0.1"}, {"single", "-INF", "-INF"}, {"single", "16777217"}, {"single", "1e39"}, {"single", "0x10"},
		{"bool", "True", "true"}, {"bool", "0", "false"}, {"bool", "yes"},
		{"time", "2026-03-01", "2026-03-01T00:00:00 0 false"}, {"time", "9999-12-31 23:59:59.9999999-05:30", "9999-12-31T23:59:59.9999999 -330 true"},
		{"time", "2026-02-30"}, {"time", "0000-01-01"}, {"time", "2026-03-01T00:00:00+15:00"}, {"time", "2026-03-01T00:00:00.12345678"},
	} {
		if got, ok := through[c[0]](c[1]); ok != (c[2] != "") || ok && got != c[2] {
			t.Errorf("%s %q gives %q, %v; want %q", c[0], c[1], got, ok, c[2])
		}
	}
}
