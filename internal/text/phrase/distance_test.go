package phrase

import "testing"

func TestDistance(t *testing.T) {
	for pair, want := range map[[2]string]int{
		{"", "abc"}: 3, {"label", "label"}: 0, {"lable", "label"}: 1, {"priorty", "priority"}: 1, {"kitten", "sitting"}: 3,
	} {
		if Distance(pair[0], pair[1]) != want || Distance(pair[1], pair[0]) != want {
			t.Errorf("%q: want %d", pair, want)
		}
	}
}
