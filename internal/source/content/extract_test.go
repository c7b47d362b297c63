package content

import (
	"encoding/base64"
	"fmt"
	"testing"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/body/bodypath"
)

func TestUnknownIsNotAbsent(t *testing.T) {
	const pad = `,"pad":"................................................................"`
	const sharedJSON = `{"$id":"1","Number":7,"Origin":{"$id":"2","Code":"NO"},"Billing":{"$id":"3","City":"Oslo","Country":{"$ref":"2"}},` +
		`"Shipping":{"$ref":"3"},"Lines":[{"$id":"4","Order":{"$ref":"1"}},{"$id":"5","Order":{"$ref":"1"}}]}`
	encoded := base64.StdEncoding.EncodeToString([]byte(`<Order><Id>1</Id></Order>`))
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
		{"Id", encoded, "[] unknown"},
		{".", encoded, "[" + encoded + "] whole"},
		{"Id", "<base64Binary>" + encoded + "</base64Binary>", "[] unknown"},
		{"Id", `{"Attachment":"` + encoded + `"}`, "[] whole"},
		{"Id", "AWordThatIsAlsoValidBase64AndLongEnough0", "[] whole"},

		{"Id", `{"Id":null}`, "[] whole null"},
		{"Id", `{"Id":[]}`, "[] whole null"},
		{"Id", `<O><Id i:nil="true"/></O>`, "[] whole null"},
		{"Id", `{"Id":{"Number":1},"Other":null}`, "[] whole"},

		{"Shipping/City", sharedJSON, "[Oslo] whole"},
		{"City", sharedJSON, "[Oslo] whole"},
		{"Shipping/Country/Code", sharedJSON, "[NO] whole"},
		{"Lines/Order/Number", sharedJSON, "[7] whole"},
		{"Lines/City", sharedJSON, "[] whole"},
		{"Refund", `<O><Paid z:Id="2">EUR</Paid><Fee z:Id="3">USD</Fee><Refund z:Ref="2" i:nil="true"/></O>`, "[EUR] whole null"},
		{"To/City", `<B><O><To href="#id1"/></O><multiRef id="id1"><City>Oslo</City></multiRef><multiRef id="id2"><City>Rome</City></multiRef></B>`, "[Oslo] whole"},
		{"B/V", `{"A":{"$id":"1","$values":[{"$id":"2","V":1},{"$id":"3","V":2}]},"C":{"V":3},"B":{"$ref":"1"}}`, "[1 2] whole"},
		{"B", `{"A":{"$id":"1","$values":[1,{"$ref":"1"}]},"B":{"$ref":"1"}}`, "[1] whole"},
		{"B/V", `[{"$id":"1","V":1},{"$id":"2","V":2},{"B":{"$ref":"1"}}]`, "[1] whole"},
	} {
		pattern, _ := bodypath.Parse(c.path)
		m, found := dump.Message{Body: []byte(c.body)}, make([]Found, 1)
		r.Find(NewExtractor([][]bodypath.Pattern{{pattern}}), &m, dump.NewBlock("", 0, []dump.Message{m}).Rows()[0].Traits, found)
		if got := fmt.Sprint(found[0].Values, map[bool]string{true: " whole", false: " unknown"}[found[0].Unknown == nil], map[bool]string{true: " null"}[found[0].Null]); got != c.want {
			t.Errorf("%s in %s: got %s, want %s", c.path, c.body, got, c.want)
		}
	}
}
