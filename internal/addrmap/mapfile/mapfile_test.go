package mapfile

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/mqrescue/mqrescue/internal/addrmap"
)

var cleanRules = [][2]string{
	{"192.0.2.1", "198.51.100.1"},
	{"app01", "app01.corp.example"},
	{"203.0.113.0/25", "203.0.113.128/25"},
	{`DIRECT=TCP:192.0.2.2\private$\für köln;poison`, "net.msmq://[2001:db8::1]/private/köln"},
}

// layouts are the ways of arranging cleanRules: rows above them, the pattern of
// a rule's row, and rows below. Cells are parted by |, and rows by /.
var layouts = map[string][3]string{
	"plain":              {"Old|New", "OLD|NEW"},
	"no header":          {"", "OLD|NEW"},
	"no header, remarks": {"", "7|OLD|NEW|web"},
	"no header, title":   {"Subnet move for May/", "OLD|NEW"},
	"from and to":        {"FROM|to", "OLD|NEW"},
	"reversed":           {"New IP|Old IP", "NEW|OLD"},
	"run together":       {"newhost|oldhost", "NEW|OLD"},
	"PowerShell":         {"#TYPE System.Management.Automation.PSCustomObject/OldAddress|NewAddress", "OLD|NEW"},
	"commented header":   {"# new|old", "NEW|OLD"},
	"one side named":     {"IP|IP (new)", "OLD|NEW"},
	"title":              {"Move from old, to new; draft||/Ticket|CHG0012/|/Old|New", "OLD|NEW", "|/Total|4/Checked by the network team"},
	"extra columns":      {"#|Server|old_ip|Old gateway|New-IP|New gateway|From|Notes", `1|web|OLD|192.0.2.254|NEW|198.51.100.254|May|5" disk, or; more`},
	"blank and padded":   {"/| Old\u00a0| New |", "|  OLD |\u00a0NEW  ||/||"},
	"joined":             {"Old|New", "OLD|NEW/Old|New"},
}

func arrange(layout [3]string) [][]string {
	var rows [][]string
	add := func(pattern string, rule [2]string) {
		for row := range strings.SplitSeq(pattern, "/") {
			if pattern != "" {
				rows = append(rows, strings.Split(strings.NewReplacer("OLD", rule[0], "NEW", rule[1]).Replace(row), "|"))
			}
		}
	}
	add(layout[0], [2]string{})
	for _, rule := range cleanRules {
		add(layout[1], rule)
	}
	add(layout[2], [2]string{})
	return rows
}

func delimited(rows [][]string, delimiter, lineEnd string, quoteAll bool) string {
	var text strings.Builder
	for _, row := range rows {
		cells := slices.Clone(row)
		for i, cell := range cells {
			if quoteAll || strings.ContainsAny(cell, delimiter+`"`) {
				cells[i] = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
			}
		}
		text.WriteString(strings.Join(cells, delimiter) + lineEnd)
	}
	return text.String()
}

type worksheet struct {
	name string
	rows [][]string
}

func workbook(t testing.TB, sheets ...worksheet) []byte {
	t.Helper()
	book := excelize.NewFile() // its first worksheet stays empty
	for _, sheet := range sheets {
		if _, err := book.NewSheet(sheet.name); err != nil {
			t.Fatal(err)
		}
		for i, row := range sheet.rows {
			if err := book.SetSheetRow(sheet.name, fmt.Sprint("A", i+1), &row); err != nil {
				t.Fatal(err)
			}
		}
	}
	data, err := book.WriteToBuffer()
	if err != nil {
		t.Fatal(err)
	}
	return data.Bytes()
}

// read returns the rules once they are checked, as the commands use them.
func read(data []byte, o Options) ([][2]string, error) {
	sheet, err := Read("map", bytes.NewReader(data), o)
	if err != nil {
		return nil, err
	}
	m, err := addrmap.New(sheet.Rules)
	if err != nil {
		return nil, err
	}
	var pairs [][2]string
	for _, rule := range m.Rules() {
		pairs = append(pairs, [2]string{rule.Old, rule.New})
	}
	return pairs, nil
}

func TestEveryWayOfSavingGivesTheCleanRules(t *testing.T) {
	encodings := map[string]encoding.Encoding{
		"UTF-8": unicode.UTF8, "UTF-8 with BOM": unicode.UTF8BOM,
		"UTF-16LE": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	}
	for layoutName, layout := range layouts {
		check := func(how string, data []byte) {
			if got, err := read(data, Options{}); err != nil || !slices.Equal(got, cleanRules) {
				t.Fatalf("%s, %s: got %q, %v", layoutName, how, got, err)
			}
		}
		rows := arrange(layout)
		check("xlsx", workbook(t, worksheet{"Cover", [][]string{{"Change", "CHG0012"}}}, worksheet{"Map", rows}))
		for _, delimiter := range []string{",", ";", "\t"} {
			for _, text := range []string{
				delimited(rows, delimiter, "\n", false),
				delimited(rows, delimiter, "\r\n", true),
				strings.TrimSuffix(delimited(rows, delimiter, "\r", false), "\r"),
				"sep=" + delimiter + "\r\n" + delimited(rows, delimiter, "\r\n", false),
			} {
				for name, e := range encodings {
					data, err := e.NewEncoder().Bytes([]byte(text))
					if err != nil {
						t.Fatal(err)
					}
					check(fmt.Sprintf("%s, %q", name, text), data)
				}
			}
		}
	}
}

func TestCodePageDoesNotMatterOutsideTheAddresses(t *testing.T) {
	got, err := read([]byte("Zust\xe4ndig;Old;New\r\nM\xfcller;192.0.2.1;198.51.100.1\r\n"), Options{})
	if err != nil || !slices.Equal(got, cleanRules[:1]) {
		t.Errorf("got %q, %v", got, err)
	}
}

// The file was written by openpyxl: a cover, a hidden draft, and cleanRules under a
// merged title, among dates and numbers, with wrapped headers and one row hidden.
func TestWorkbookFromAnotherWriter(t *testing.T) {
	data, err := os.ReadFile("testdata/openpyxl.xlsx")
	if err != nil {
		t.Fatal(err)
	}
	if got, err := read(data, Options{}); !slices.Equal(got, cleanRules) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestSheetsTypedByHand(t *testing.T) {
	for text, want := range map[string]string{
		"# moves\na1=b1 # why\n" + `DIRECT=OS:c\q=DIRECT=OS:d\q`:          `[[a1 b1] [DIRECT=OS:c\q DIRECT=OS:d\q]]`,
		"```csv\nOld,New\nbu\u0308ro,b\n```":                              "[[büro b]]",
		"\"Old,New\"\n\"a,b\"":                                            "[[a b]]",
		"Move 192.0.2.0 to 198.51.100.0\na1,b1 # moved\nSaved by j.smith": "[[a1 b1]]",
		"Old servers,New servers\nTo,From\nb,a":                           "[[a b]]",
		"Name,New network plan\nTarget_Host,Source_Host\nb,a":             "[[a b]]",
		"Old,New,Owner\noldhost,newhost,x\na,b,y":                         "[[oldhost newhost] [a b]]",
		"Old,New\nsource,target":                                          "[[source target]]",
		"New.IP,Old.IP\n192.0.2.2,192.0.2.1":                              "[[192.0.2.1 192.0.2.2]]",
		"old.ip,new.ip\nold.example,new.example":                          "[[old.example new.example]]",
		"#,Old,New\n#1,a,b":                                               "[[a b]]",
		"Hostname,New IP\na,192.0.2.1":                                    "[[a 192.0.2.1]]",
		"OLD-APP,NEW-APP\nalpha,beta":                                     "[[OLD-APP NEW-APP] [alpha beta]]",
		"alpha,beta\na1,b1":                                               "[[alpha beta] [a1 b1]]",
		"a1 -> b1\nc1 => d1":                                              "[[a1 b1] [c1 d1]]",
		"New IP   Old IP\n------   ------\n192.0.2.2  192.0.2.1":          "[[192.0.2.1 192.0.2.2]]",
		"| Old | New |\n|---|---|\n| a | b |":                             "[[a b]]",
		"old-server,new-server":                                           "[[old-server new-server]]",
		"old-billing,new-billing\nalpha,beta":                             "[[old-billing new-billing] [alpha beta]]",
		"192.0.2.1,192.0.2.2\noldhost,newhost\na1,b1":                     "[[192.0.2.1 192.0.2.2] [oldhost newhost] [a1 b1]]",
		"Old,New\noldhost,newhost\n#a,b\n":                                "[[oldhost newhost]]",
		"Old,New,Note\na,b,\"unclosed\nc,d,\"two\nlines\"\n":              "[[a b] [c d]]",
		"Old,New,Note\na,b,\"unclosed\nc,d,\n":                            "[[a b] [c d]]",
		"Old,New\n=\"192.0.2.1\", '192.0.2.2\nNew,Old\nb,a\n\x1a":         "[[192.0.2.1 192.0.2.2] [a b]]",
		"Old;Note;New\n \"a\" ;\"x\n\"\"y\"\"\";b":                        "[[a b]]",
	} {
		got, err := read([]byte(text), Options{})
		if fmt.Sprint(got) != want {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

func TestAmbiguityAndFaultsAreExplained(t *testing.T) {
	two := worksheet{"Test", [][]string{{"Old", "New"}, {"a", "b"}}}
	for text, want := range map[string]string{
		"":                                 "holds no rules",
		`{"a":"b"}`:                        "not a sheet",
		"Old,New\na,TBD":                   "line 2: the new address is \"TBD\"",
		"Old,New\na,b\n#REF!,c":            "line 3",
		"Ziel,Quelle\n192.0.2.1,192.0.2.2": "read like a header",
		"Old,New\n":                        "holds no rules",
		"Old IP,New IP,Old name,New name\n192.0.2.1,192.0.2.2,a,b":                      `line 1: the sheet is ambiguous, since the columns "Old IP" and "Old name"`,
		"192.0.2.1,192.0.2.2,192.0.2.3":                                                 "3 columns could hold addresses",
		"web,192.0.2.2,192.0.2.3":                                                       "3 columns could hold addresses",
		"Server,IP\nweb1,192.0.2.1":                                                     "read like a header",
		"192.0.2.1\n192.0.2.2":                                                          "no header or two columns",
		"192.0.2.1,192.0.2.2\nOld,New\na,b":                                             "line 1: this looks like a rule",
		"Owner,Old,New\nSmith, John,192.0.2.1,192.0.2.2":                                "line 2: its addresses do not line up",
		"Old,New,Note\n,,192.0.2.1,192.0.2.2":                                           "line 2: its addresses do not line up",
		"Old,New\n192.0.2.1,192.0.2.2\n192.0.2.3;192.0.2.4":                             "line 3: the new address",
		"Old,New\n192.0.2.1,192.0.2.2\n192.0.2.3 192.0.2.4":                             "line 3: the new address",
		"sep=;\r\n\r\nNote;Old;New\r\n\"a\r\nb\";a;b\r\n;192.0.2.010;c":                 `map, line 6: "192.0.2.010"`,
		"Old,New\na,b\n\nA,c":                                                           "line 4: A is mapped to c, which conflicts with map, line 2",
		"Old,New\n\x00a,b":                                                              "neither a workbook nor text",
		"\xd0\xcf\x11\xe0":                                                              "old .xls",
		"Old,New,Owner\na,b,M\xfcller\nm\xfcnchen,c,":                                   "line 3: \"m\ufffdnchen\" is not text in UTF-8",
		"O\x00l\x00d\x00,\x00N\x00e\x00w\x00":                                           "UTF-16 with a byte-order mark",
		"PK\x03\x04":                                                                    "cannot be read as an .xlsx",
		string(workbook(t, two, worksheet{"Live", two.rows})):                           `the worksheets "Test" and "Live"`,
		string(workbook(t, worksheet{"M", [][]string{{"Old", "New"}, {}, {"a", "1"}}})): `map, worksheet "M", row 3: "1" is not a host`,
		strings.Repeat("a,b\n", MaxRows+1):                                              "more than 100000 rows",
	} {
		if _, err := read([]byte(text), Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %s", text, err, want)
		}
	}
}

// Below each header stand a host's name, its old IP address, its new one, and its new gateway.
func TestColumnsAreChosenByHeadersAndContent(t *testing.T) {
	const right = "[[192.0.2.10 198.51.100.10]]"
	for head, want := range map[string]string{
		"Server,origIP,New IP,Gateway":                  right,
		"Server,IP,New IP,New Gateway":                  right,
		"Old name,Old IP,New IP address,Backup IP":      right,
		"Server,Current IP,New static IP,Gateway":       right,
		"Server,Old VIP,New VIP,Router":                 right,
		"Source,From,To,New DNS":                        right,
		"Server,Old IP,DR IP,New Gateway":               "Options.Columns 'Old IP,DR IP' or",
		"Server,Old IP,DR,New NTP server":               "'Old IP,DR'",
		"Server,Prod IP,New IP,Gateway":                 "'Prod IP,New IP'",
		"Server,Old VIP,New VIP,iLO IP":                 right,
		"Name,Server IP,New IP,Backup IP":               right,
		"Old site,Old IP,New address,New iLO IP":        right,
		"Server,Old cluster IP,New cluster IP,Next hop": right,
		"Server,Old IP,DR IP,New firewall":              "'Old IP,DR IP'",
		"oldName,IPAddress,newIPAddress,Gateway":        "IPAddress,newIPAddress",
		"New server,Old IP,DR IP,Gateway":               "'Old IP,DR IP'",
		"Server,Old IP,New IP,New IP":                   "'Old IP,D'",
		"Server,Old DNS,Gateway,Old IP;New IP is open":  "ambiguous",
	} {
		got, err := read([]byte(head+"\napp1,192.0.2.10,198.51.100.10,198.51.100.1\n"), Options{})
		if !strings.Contains(fmt.Sprint(got, err), want) {
			t.Errorf("%s: got %v, %v", head, got, err)
		}
	}
}

func TestColumnsThatOnlyLookLikeTheMapAreNotTaken(t *testing.T) {
	for text, want := range map[string]string{
		"Old IP,Failover,New subnet\n192.0.2.1,198.51.100.1,255.255.255.0":                "'Old IP,Failover'",
		"From,To,New subnet\napp1,srv1,255.255.255.0":                                     "[[app1 srv1]]",
		"From,Hostname,New IP\n2025-03-10,app1,198.51.100.1":                              "[[app1 198.51.100.1]]",
		"Prod IP,DR IP,From,To\n192.0.2.1,198.51.100.1,2025-03-10,2025-03-11":             "'Prod IP,DR IP'",
		"Source,Target,Old VIP,New VIP\nDC1,DC2,192.0.2.1,198.51.100.1":                   "[[192.0.2.1 198.51.100.1]]",
		"Source,Target,Prod IP,DR IP\nDC1,DC2,192.0.2.1,198.51.100.1":                     "ambiguous",
		"Old subnet,New subnet,Server,New IP\n192.0.2.0/24,198.51.100.0/24,a,203.0.113.1": "ambiguous",
		"Old site,New site,From,To\nDC1,DC2,app1,srv1":                                    "[[app1 srv1]]",
		"Server,Old IP or DNS,New IP or DNS\na,192.0.2.1,198.51.100.1":                    "[[192.0.2.1 198.51.100.1]]",
		"Server,New gateway\napp1,198.51.100.1":                                           "ambiguous",
		"Old gateway server,New gateway server\napp1,srv1":                                "[[app1 srv1]]",
		"Hostname,New IP,Contact\napp1,198.51.100.1,ann@corp.example":                     "[[app1 198.51.100.1]]",
		"Old IP,New IP,New gateway\n":                                                     "holds no rules",
	} {
		if got, err := read([]byte(text), Options{}); !strings.Contains(fmt.Sprint(got, err), want) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

func TestWordAmongAddressesIsNoHost(t *testing.T) {
	for text, refused := range map[string]bool{
		"Old IP,New IP\n192.0.2.1,Scrap":                          true,
		"Old IP,New IP\n192.0.2.1,Phase2":                         true,
		"Old IP,New IP\n192.0.2.1,t.b.d.":                         true,
		"Hostname,New IP\napp1,Keep":                              true,
		"192.0.2.1,Scrap\n192.0.2.2,198.51.100.2":                 true,
		"Old,New\na.example,Scrap\nb.example,c.example":           true,
		"Old,New\n192.0.2.1,app1\n192.0.2.2,198.51.100.2":         false,
		"Old IP,New IP\n192.0.2.1,srv1\n192.0.2.2,198.51.100.2":   false,
		"Old,New\n192.0.2.1,newserver\n192.0.2.2,198.51.100.2":    false,
		"Old,New\na.example,billing\nb.example,c.example":         false,
		"Old,New\nalpha,beta\n192.0.2.2,198.51.100.2":             false,
		"Old IP,New IP or name\n192.0.2.1,billing":                false,
		"Old IP,New IP\n192.0.2.1,a.example\n192.0.2.2,localhost": false,
	} {
		if _, err := read([]byte(text), Options{}); strings.Contains(fmt.Sprint(err), "reads as a remark") != refused || !refused && err != nil {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestOtherColumnsFollowTheirRule(t *testing.T) {
	sheet, err := Read("map", strings.NewReader("Owner,Old,New,Wave\nAnn,a,b,1\n,,,2\nNew,Old,Owner\nd,c,Bo"), Options{})
	if got := fmt.Sprintf("%q", sheet.Others); err != nil || got != `[["Owner" "Wave"] ["Ann" "1"] ["Bo" ""]]` {
		t.Errorf("%s, %v", got, err)
	}
}

func TestOptionsSettleAmbiguity(t *testing.T) {
	const pairs = "Old IP,New IP,Old name,New name\n192.0.2.1,192.0.2.2,a,b"
	book := workbook(t, worksheet{"Test", [][]string{{"Old", "New"}, {"c", "d"}}}, worksheet{"Live", [][]string{{"Old", "New"}, {"a", "b"}}})
	for _, c := range []struct {
		data string
		o    Options
	}{
		{pairs, Options{Columns: [2]string{"old NAME", "New name"}}},
		{pairs, Options{Columns: [2]string{"C", "4"}}},
		{"Heute,Morgen\na,b", Options{Columns: [2]string{"Heute", "Morgen"}}},
		{"b,192.0.2.1,a", Options{Columns: [2]string{"3", "1"}}},
		{string(book), Options{Sheet: "live"}},
	} {
		if got, err := read([]byte(c.data), c.o); fmt.Sprint(got) != "[[a b]]" {
			t.Errorf("%+v: got %v, %v", c.o, got, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, layout := range layouts {
		f.Add([]byte(delimited(arrange(layout), ";", "\n", false)), "")
	}
	f.Add(workbook(f, worksheet{"Map", arrange(layouts["plain"])}), "B")
	f.Fuzz(func(t *testing.T, data []byte, column string) {
		var o Options
		if column != "" {
			o.Columns = [2]string{"1", column}
		}
		if sheet, err := Read("map", bytes.NewReader(data), o); err == nil && len(sheet.Rules) == 0 {
			t.Error("a sheet without rules was accepted")
		}
	})
}
