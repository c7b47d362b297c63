package address

import (
	"strings"
	"testing"
)

const guid = "0123abcd-4567-89ab-cdef-0123456789ab"

func mustParse(t *testing.T, text string) Address {
	t.Helper()
	a, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

var parseCases = []struct {
	text             string
	form             Form
	host, queue, key string
}{
	{`DIRECT=TCP:192.0.2.1\private$\orders`, Direct, "192.0.2.1", `private$\orders`, `192.0.2.1\private$\orders`},
	{` FormatName:Direct=os:App01\PRIVATE$\Orders;Journal `, Direct, "App01", `private$\Orders;Journal`, `app01\private$\orders;journal`},
	{`DIRECT=OS:.\orders`, Direct, ".", "orders", `localhost\orders`},
	{`DIRECT=OS:app.example.\SYSTEM$;DEADXACT`, Direct, "app.example.", "system$;DEADXACT", `app.example\system$;deadxact`},
	{`DIRECT=TCP:2001:DB8:0::1\private$\a b,c`, Direct, "2001:DB8:0::1", `private$\a b,c`, `2001:db8::1\private$\a b,c`},
	{`DIRECT=TCP:[2001:db8::1]\q`, Direct, "2001:db8::1", "q", `2001:db8::1\q`},
	{`DIRECT=IPX:00000012:00a0234f7500\q`, Direct, "00000012:00a0234f7500", "q", `00000012:00a0234f7500\q`},
	{`DIRECT=HTTP://app/a/b/PRIVATE$/shop/q`, Direct, "app", `private$\shop/q`, `app\private$\shop/q`},
	{`DIRECT=HTTP://app/a/b/q`, Direct, "app", `q`, `app\q`},
	{`DIRECT=HTTP://app:8080/msmq/private$/shop/q.svc`, Direct, "app", `private$\shop/q.svc`, `app\private$\shop/q.svc`},
	{`direct=https://[2001:db8::1]/MSMQ\PRIVATE$\q`, Direct, "2001:db8::1", `private$\q`, `2001:db8::1\private$\q`},
	{`msmq.formatname:DIRECT=OS:app\q`, Direct, "app", "q", `app\q`},
	{"public={" + strings.ToUpper(guid) + "};JOURNAL", Public, "", "PUBLIC=" + guid + ";JOURNAL", "public=" + guid + ";journal"},
	{"PRIVATE=" + guid + `\1F`, Private, "", "PRIVATE=" + guid + `\0000001f`, "private=" + guid + `\0000001f`},
	{"DL=" + guid + "@corp.example", DistributionList, "", "DL=" + guid + "@corp.example", "dl=" + guid},
	{"MACHINE=" + guid + ";DEADLETTER", Machine, "", "MACHINE=" + guid + ";DEADLETTER", "machine=" + guid + ";deadletter"},
	{"Connector=" + guid, Connector, "", "CONNECTOR=" + guid, "connector=" + guid},
	{"MULTICAST=233.252.0.1:8001", Multicast, "233.252.0.1", "MULTICAST=233.252.0.1:8001", "multicast=233.252.0.1:8001"},
	{`FormatName:DIRECT=OS:A\q,DL=` + guid, Multiple, "", `DIRECT=OS:A\q,DL=` + guid, `a\q,dl=` + guid},
	{`app\Private$\q;poison`, Path, "app", `private$\q;poison`, `app\private$\q;poison`},
	{`NET.MSMQ://App:8080/Private/Shop/f%C3%BCr.svc/?x=1`, NetMsmq, "App", `private$\Shop/für.svc`, `app\private$\shop/für.svc`},
	{`net.msmq://localhost/system$;DeadLetter`, NetMsmq, "localhost", "system$;DeadLetter", `localhost\system$;deadletter`},
	{`msmq://app/q?tx=false`, MassTransit, "app", `private$\q`, `app\private$\q`},
	{`Sales.Orders@APP`, QueueAtHost, "APP", `private$\Sales.Orders`, `app\private$\sales.orders`},
	{`http://user@app:81/Svc`, OtherURI, "app", "Svc", "//app/svc"},
}

func TestParse(t *testing.T) {
	for _, c := range parseCases {
		a := mustParse(t, c.text)
		if a.Form != c.form || a.Host != c.host || a.Queue() != c.queue || a.Key() != c.key || a.String() != c.text {
			t.Errorf("%s: form %d, host %q, queue %q, key %q", c.text, a.Form, a.Host, a.Queue(), a.Key())
		}
	}
}

func TestParseSaysWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		"":                                 "write it like",
		"Module!Server@Queue":              "write it like",
		"FormatName:orders":                "starts with DIRECT=",
		`DIRECT=UDP:a\q`:                   "followed by TCP:",
		"DIRECT=TCP:192.0.2.1privateq":     "single quotes",
		`DIRECT=TCP:192.0.2.1:1801\q`:      "no port",
		`DIRECT=TCP:\q`:                    "no host",
		`DIRECT=OS:a\private$\`:            "no queue name",
		`DIRECT=OS:a\private$`:             "no queue name",
		`DIRECT=OS:a\private\q`:            "no backslash",
		`DIRECT=OS:a\q;`:                   "not a suffix",
		"DIRECT=OS:a\\q\x1b[0m":            "control character",
		"DIRECT=HTTP://a/private$/q":       "/msmq/",
		"DIRECT=HTTP://a/q":                "/msmq/",
		"PUBLIC=12":                        "GUID",
		"PRIVATE=" + guid:                  "hexadecimal",
		"MULTICAST=192.0.2.1:80":           "224.0.0.0",
		"net.msmq://2001:db8::1/private/q": "brackets",
		`DIRECT=OS:a\q,PUBLIC=x`:           "element 2",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestConvert(t *testing.T) {
	for _, row := range [][3]string{
		{`DIRECT=TCP:192.0.2.1\private$\q`, `192.0.2.1\private$\q`, "net.msmq://192.0.2.1/private/q"},
		{`DIRECT=TCP:2001:db8::1\q;poison`, `2001:db8::1\q;poison`, "net.msmq://[2001:db8::1]/q;poison"},
		{`DIRECT=OS:.\private$\a/für b`, `.\private$\a/für b`, "net.msmq://localhost/private/a/f%C3%BCr%20b"},
	} {
		for _, text := range row {
			if got, _ := mustParse(t, text).FormatName(); got != row[0] {
				t.Errorf("%s: got %q", text, got)
			}
		}
	}
	if _, err := mustParse(t, "net.msmq://a:80/q").FormatName(); err == nil {
		t.Error("a port was dropped")
	}
}

func TestCompare(t *testing.T) {
	for _, c := range []struct {
		a, b       string
		host, path bool
	}{
		{`DIRECT=OS:A\private$\Q;retry`, "net.msmq://a/private/q/", true, true},
		{`DIRECT=TCP:192.0.2.1\private$\q`, "q@192.0.2.15", false, true},
		{`a\q`, `a\private$\q`, true, false},
		{"PUBLIC=" + guid, "public=" + guid, false, true},
		{"PUBLIC=" + guid, `a\q`, false, false},
	} {
		a, b := mustParse(t, c.a), mustParse(t, c.b)
		sameHost := a.Host != "" && HostKey(a.Host) == HostKey(b.Host)
		if sameHost != c.host || SamePath(a, b) != c.path {
			t.Errorf("%s, %s: same host %v, same path %v", c.a, c.b, sameHost, SamePath(a, b))
		}
	}
}

func TestWithHost(t *testing.T) {
	for _, c := range [][3]string{
		{`FormatName:Direct=TCP:192.0.2.1\PRIVATE$\Q`, "App", `FormatName:Direct=OS:App\PRIVATE$\Q`},
		{`direct=os:app\q`, "[2001:db8::1]", `direct=tcp:2001:db8::1\q`},
		{`DIRECT=OS:192.0.2.1\q`, "192.0.2.2", `DIRECT=OS:192.0.2.2\q`},
		{`DIRECT=TCP:[2001:db8::1]\q`, "2001:db8::2", `DIRECT=TCP:[2001:db8::2]\q`},
		{`DIRECT=HTTP://app:81/msmq/q`, "2001:db8::1", `DIRECT=HTTP://[2001:db8::1]:81/msmq/q`},
		{" net.msmq://[2001:db8::1]/Private/%71/ ", "App", " net.msmq://app/Private/%71/ "},
		{"msmq://app/app?tx=false", ".", "msmq://localhost/app?tx=false"},
		{"app@app", "192.0.2.1", "app@192.0.2.1"},
	} {
		if got := mustParse(t, c[0]).WithHost(c[1]); got != c[2] {
			t.Errorf("%s to %s: got %s", c[0], c[1], got)
		}
	}
}

func TestWithQueue(t *testing.T) {
	for _, c := range [][3]string{
		{`DIRECT=OS:A\PRIVATE$\Q;poison`, "net.msmq://a/private/r%20s", `DIRECT=OS:A\PRIVATE$\r s;poison`},
		{`DIRECT=OS:A\PRIVATE$\Q`, `192.0.2.1\q`, `DIRECT=TCP:192.0.2.1\Q`},
		{"net.msmq://a:81/q/?x", `b\private$\für;retry`, "net.msmq://b:81/private/f%C3%BCr;retry/?x"},
		{"net.msmq://a/q", "net.msmq://a:81/q", "net.msmq://a:81/q"},
		{"q@a", `DIRECT=OS:B\private$\r`, "r@B"},
		{"FormatName:PUBLIC=" + guid, "r@b", `FormatName:DIRECT=OS:b\private$\r`},
		{`DIRECT=OS:a\q;JOURNAL`, "PUBLIC=" + guid, "PUBLIC=" + guid + ";JOURNAL"},
		{"q@a", `b\public`, ""},
		{"net.msmq://a/q", "PUBLIC=" + guid, ""},
	} {
		got, err := mustParse(t, c[0]).WithQueue(mustParse(t, c[1]))
		if got != c[2] || (err != nil) != (c[2] == "") {
			t.Errorf("%s to %s: got %q, %v", c[0], c[1], got, err)
		}
	}
}

func TestCheckHost(t *testing.T) {
	for _, host := range []string{"192.0.2.1", "[2001:db8::1]", "::1", ".", "APP_01", "1st.example.", "büro"} {
		if err := CheckHost(host); err != nil {
			t.Errorf("%s: %v", host, err)
		}
	}
	for _, host := range []string{"", "-", "192.0.2.010", "192.0.2", "192.0.2.256", "192.0.2.x", "192.0.2.1.", "0xc0.0.2.1", "3221225985", "a:1801", "a b", "a..b", "*.example", "fe80::1%1"} {
		if CheckHost(host) == nil {
			t.Errorf("%q was accepted", host)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range parseCases {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		a, err := Parse(text)
		if err != nil || !a.HasQueue() {
			return
		}
		moved := mustParse(t, a.WithHost("new.example"))
		if HostKey(moved.Host) != "new.example" || moved.Queue() != a.Queue() || moved.Form != a.Form {
			t.Errorf("%q became %q", text, moved)
		}
		target := mustParse(t, `2001:db8::1\private$\a b`)
		renamed, err := a.WithQueue(target)
		if err != nil || mustParse(t, renamed).BaseKey() != target.Key() {
			t.Errorf("%q became %q, %v", text, renamed, err)
		}
	})
}

func TestAddressesAsTyped(t *testing.T) {
	for text, want := range map[string]string{
		`app1\Deadletter$`:              `DIRECT=OS:app1\system$;DEADLETTER`,
		`.\XACTDEADLETTER$`:             `DIRECT=OS:.\system$;DEADXACT`,
		`app1\Journal$`:                 `DIRECT=OS:app1\system$;JOURNAL`,
		`app1\private$\q\Journal$`:      `DIRECT=OS:app1\private$\q;JOURNAL`,
		`app1\private$\Journal$`:        `DIRECT=OS:app1\private$\Journal$`,
		`FormatName:  DIRECT=OS:app1\q`: `DIRECT=OS:app1\q`,
		`PRIVATE$\orders`:               "",
		`DIRECT=OS:private$\orders`:     "",
		`'app1\private$\orders'`:        "",
	} {
		a, err := Parse(text)
		got := ""
		if err == nil {
			got, err = a.FormatName()
		}
		if got != want {
			t.Errorf("%s: got %s, %v", text, got, err)
		}
	}
}
