package content

import (
	"fmt"
	"testing"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/body/bodypath"
)

func TestUnknownIsNotAbsent(t *testing.T) {
	const pad = `,"pad":"................................................................"`
	var r Reader
	for _, c := range []struct{ path, body, want string }{
		{"Id", `{"Name":"Ann"}`, "[] whole"},
		{"Id", "a line of text", "[] whole"},
		{"Id", "", "[] whole"},
		{"Id", `{"Name":"<none>","From":"<ann@example.com> wrote","Note":"<p>Dear Ann<br>Yours"}`, "[] whole"},
		{"Id", "\x08\x07\x12\x21Fabrikam and Sons, of Springfield", "[] unknown"},
		{"Id", `{"Id":1` + pad, "[1] unknown"},
		{"Id", `{"Doc":"<Order><Name>Ann</Na"}`, "[] unknown"},
		{"/Id", `{"Doc":"<Order><Name>Ann</Na"}`, "[] whole"},
		{"Order/Id", `{"Id":1` + pad + `,"Doc":"<Order><Name>Ann</Na"}`, "[] unknown"},
		{"Id", `<O><Id>1</Id><Name>Smith & Sons</Name></O>`, "[1] whole"},
		{"Id", `<O><Id>1</Id><Name>Smith & Sons</Name><Id>2</Id></O>`, "[1] unknown"},
		{"Id", `<O><Id>1</Id><Name>Smith & Sons</Name>`, "[1] unknown"},
		{"Id", `<O><Name>Smith & Sons</Name></O>`, "[] unknown"},
		{"Id", `{"Id":1,"Name":"12" pipe"}`, "[1] whole"},
		{"Name", `{"Id":1,"Name":"12" pipe"}`, "[12] unknown"},
	} {
		pattern, _ := bodypath.Parse(c.path)
		m, found := dump.Message{Body: []byte(c.body)}, make([]Found, 1)
		r.Find(NewExtractor([][]bodypath.Pattern{{pattern}}), &m, dump.NewBlock("", 0, []dump.Message{m}).Rows()[0].Traits, found)
		if got := fmt.Sprint(found[0].Values, map[bool]string{true: " whole", false: " unknown"}[found[0].Unknown == nil]); got != c.want {
			t.Errorf("%s in %s: got %s, want %s", c.path, c.body, got, c.want)
		}
	}
}
