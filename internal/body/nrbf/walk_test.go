package nrbf

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mqrescue/mqrescue/internal/body/bodypath"
)

// graph builds a stream from objects such as "1 Order Lines>2 Card=4111" and lists such as "2 [] >3 >4".
func graph(objects ...string) []byte {
	var records []string
	stringID := 10_000
	for _, o := range objects {
		var id int
		var names, values string
		fields := strings.Fields(o)
		_, _ = fmt.Sscan(fields[0], &id)
		for _, member := range fields[2:] {
			name, text, isText := strings.Cut(member, "=")
			if isText {
				stringID++
				values += "\x06" + word(stringID) + string(appendString(nil, text))
			} else {
				var target int
				name, text, _ = strings.Cut(member, ">")
				_, _ = fmt.Sscan(text, &target)
				values += "\x09" + word(target)
			}
			names += string(appendString(nil, name))
		}
		if count := len(fields) - 2; fields[1] == "[]" {
			records = append(records, "\x10"+word(id)+word(count)+values)
		} else {
			records = append(records, "\x04"+word(id)+string(appendString(nil, fields[1]))+word(count)+names+strings.Repeat("\x02", count)+values)
		}
	}
	return stream(records...)
}

func listing(data []byte, focus *bodypath.Focus, wanted func(bodypath.Path) bool) (lines []string, err error) {
	err = walkAll(new(Reader), data, focus, func(v bodypath.Value) {
		if wanted == nil || wanted(v.Path) {
			lines = append(lines, v.Path.String()+"="+string(v.Text))
		}
	})
	return lines, err
}

func TestEachMemberLeadsToASharedObject(t *testing.T) {
	got, err := listing(graph("1 O Bill>2 Ship>2", "2 A Land>3 Of>1", "3 L Code=NO"), nil, nil)
	if want := []string{"O/Bill/Land/Code=NO", "O/Ship/Land/Code=NO"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestTooManyPathsLoseNoValue(t *testing.T) {
	objects := []string{"1 O A>2 B>2 Last=end"}
	for id := 2; id < 60; id++ {
		objects = append(objects, fmt.Sprintf("%d N A>%d B>%[2]d", id, id+1))
	}
	data := graph(append(objects, "60 N V=deep")...)
	if all, err := listing(data, nil, nil); !errors.Is(err, ErrTooManyPaths) || all[len(all)-1] != "O/Last=end" || !strings.HasSuffix(all[0], "=deep") {
		t.Errorf("%d values, %v", len(all), err)
	}
	patterns := parse(t, "B/A/B/V")
	if found, err := listing(data, bodypath.NewFocus(patterns), patterns[0].Matches); err != nil || len(found) != 1 {
		t.Errorf("a focus finds %q, %v", found, err)
	}
}

// The plain way to the same answer is to follow every path, as far as a pattern can reach into a circle.
func TestAFocusFindsWhatEveryPathDoes(t *testing.T) {
	random, matched := rand.New(rand.NewPCG(1, 2)), 0
	for range 300 {
		const size = 5
		var objects []string
		var next [size + 1][2]int
		for id := 1; id <= size; id++ {
			next[id] = [2]int{1 + random.IntN(size), 1 + random.IntN(size)}
			objects = append(objects, fmt.Sprintf("%d N A>%d B>%d V=%[1]d", id, next[id][0], next[id][1]))
		}
		steps := []int{random.IntN(2), random.IntN(2), random.IntN(2)}[random.IntN(3):]
		path, reached, want := "", []int{1}, map[string]bool{}
		for i := 0; i < len(reached); i++ {
			id := reached[i]
			for _, other := range next[id] {
				if !slices.Contains(reached, other) {
					reached = append(reached, other)
				}
			}
			for _, step := range steps {
				id = next[id][step]
			}
			want[fmt.Sprint(id)] = true
		}
		for _, step := range steps {
			path += "AB"[step:step+1] + "/"
		}
		patterns, got := parse(t, path+"V"), map[string]bool{}
		err := walkAll(new(Reader), graph(objects...), bodypath.NewFocus(patterns), func(v bodypath.Value) {
			if patterns[0].Matches(v.Path) {
				got[string(v.Text)] = true
			}
		})
		matched += len(got)
		if err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
			t.Fatalf("%sV in %q: got %v, want %v; %v", path, objects, got, want, err)
		}
	}
	if matched == 0 {
		t.Error("nothing matched")
	}
}

func TestWhatIsKeptDoesNotIncludeItsHolder(t *testing.T) {
	for _, c := range []struct {
		name, keep string
		objects    []string
		want       string
	}{
		{"shared", "Ship", []string{"1 O Bill>2 Ship>2", "2 A Land>3", "3 L Code=NO"}, "O/Ship/Land/Code=NO"},
		{"the root", "Lines", []string{"1 O Lines>2 Card=x", "2 [] >3", "3 L Sku=s Order>1"}, "O/Lines/Sku=s"},
		{"an order elsewhere", "Lines", []string{"1 P Lines>2", "2 [] >3", "3 L Sku=s Order>4 Item>5", "4 O Lines>2 Card=x", "5 I Name=n"}, "P/Lines/Sku=s P/Lines/Item/Name=n"},
		{"through a cart", "Picks", []string{"1 P Picks>2", "2 [] >3", "3 L Sku=s Order>4", "4 O Cart>5 Card=x", "5 C Lines>6 Code=x", "6 [] >3"}, "P/Picks/Sku=s"},
		{"one to one", "Home", []string{"1 P Home>2", "2 A City=c Of>3", "3 C Lives>2 Card=x"}, "P/Home/City=c"},
		{"many to many", "Line", []string{"1 P Line>2", "2 L Sku=s Orders>3", "3 [] >4", "4 O Card=x Lines>5", "5 [] >2"}, "P/Line/Sku=s"},
		{"siblings", "First", []string{"1 P First>2", "2 L Sku=s All>3", "3 [] >2 >4", "4 L Sku=x"}, "P/First/Sku=s"},
		{"its own lines", "O", []string{"1 O Id=1 Lines>2", "2 [] >3", "3 L Sku=s Order>1"}, "O/Id=1 O/Lines/Sku=s"},
		{"named as well", "Lines Order/Id", []string{"1 O Lines>2 Id=1 Card=x", "2 [] >3", "3 L Order>1"}, "O/Lines/Order/Id=1"},
		{"a key is no step", "Sku", []string{"1 P Cards>2", "2 System.Collections.DictionaryEntry k=x v>3", "3 L Sku=s"}, "P/Cards/Value/Sku=s"},
	} {
		keep := parse(t, strings.Fields(c.keep)...)
		focus := bodypath.NewFocus(keep)
		focus.Inward = true
		got, err := listing(graph(c.objects...), focus, func(path bodypath.Path) bool {
			for ; len(path) > 0; path = path[:len(path)-1] {
				if _, named := focus.Progress(path); named {
					return true
				}
			}
			return false
		})
		if err != nil || strings.Join(got, " ") != c.want {
			t.Errorf("%s: kept %q, want %s; %v", c.name, got, c.want, err)
		}
	}
}
