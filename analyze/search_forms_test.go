package analyze

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/body/bodytext"
	"github.com/mqrescue/mqrescue/internal/body/readable"
	"github.com/mqrescue/mqrescue/internal/search"
	"github.com/mqrescue/mqrescue/internal/source/content"
	"github.com/mqrescue/mqrescue/internal/text/charset"
)

func gzipped(plain []byte) []byte {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.HuffmanOnly) // Neither this nor writing to memory can fail.
	_, _ = w.Write(plain)
	_ = w.Close()
	return out.Bytes()
}

// hider makes messages that hold a value in some way.
type hider struct{ *rand.Rand }

func (h hider) guid() string {
	return fmt.Sprintf("%08x-%04x-%04x-%04x-%012x", h.Uint32(), h.Uint32()>>16, h.Uint32()>>16, h.Uint32()>>16, h.Uint64()>>16)
}

// escape writes some characters of text in the given format, and always those that XML or JSON reserve.
func (h hider) escape(text, format string) (escaped string) {
	for _, r := range text {
		if h.IntN(4) == 0 || strings.ContainsRune(`<>&"\`, r) {
			escaped += fmt.Sprintf(format, r)
		} else {
			escaped += string(r)
		}
	}
	return escaped
}

func (h hider) xml(text string) string  { return "<a><v>" + h.escape(text, "&#x%X;") + "</v></a>" }
func (h hider) json(text string) string { return `{"v":"` + h.escape(text, `\u%04x`) + `"}` }

func textRecord(text string) []byte {
	return append(binary.LittleEndian.AppendUint16([]byte{0x9a}, uint16(len(text))), text...)
}

// binaryXML puts text records into an element, which the last of them may end.
func (h hider) binaryXML(records ...[]byte) dump.Message {
	doc := slices.Concat(append([][]byte{[]byte("\x40\x04root\x40\x01k\x99\x01x\x40\x01j\x81\x40\x01v")}, records...)...)
	if h.IntN(2) == 0 {
		doc = append(doc, 1)
	} else {
		doc[len(doc)-len(records[len(records)-1])] |= 1
	}
	if doc = append(doc, 1); h.IntN(2) == 0 {
		return dump.Message{Body: doc}
	}
	return dump.Message{Body: slices.Concat([]byte("\x00\x01\x00\x01\x04\x02\x0enet.msmq://h/q\x03\x07\x56\x02\x0b\x01s\x04\x56\x0e"), doc, []byte{1, 1})}
}

// nest packs a document into a value of another, as applications do.
func (h hider) nest(doc []byte) dump.Message {
	var packed bytes.Buffer
	switch h.IntN(5) {
	case 0:
		doc = gzipped(doc)
	case 1:
		doc = append(binary.LittleEndian.AppendUint32(nil, uint32(len(doc))), gzipped(doc)...)
	case 2, 3:
		w := zlib.NewWriter(&packed)
		_, _ = fmt.Fprintf(w, "<a id='%s'>%s</a>", h.guid(), base64.StdEncoding.EncodeToString(doc)) // It writes to memory.
		_ = w.Close()
		if doc = packed.Bytes(); h.IntN(2) == 0 {
			doc = doc[2 : len(doc)-4] // deflate alone
		}
	}
	encoded := base64.StdEncoding.EncodeToString(doc)
	switch h.IntN(10) {
	case 6:
		return dump.Message{Body: []byte(h.json(h.json(encoded)))}
	case 7:
		return dump.Message{Body: []byte(h.xml(h.json(h.xml(encoded))))}
	case 8:
		return dump.Message{Body: []byte("a=" + url.QueryEscape(`{"v":"`+encoded+`"}`))}
	case 9:
		return h.binaryXML(append(binary.LittleEndian.AppendUint16([]byte{0xb8}, uint16(2*len(encoded))), charset.UTF16LE.AppendEncoded(nil, []byte(encoded))...))
	case 0:
		return h.binaryXML(append(binary.LittleEndian.AppendUint16([]byte{0xa0}, uint16(len(doc))), doc...))
	case 1:
		return h.binaryXML(textRecord(encoded))
	case 2:
		return dump.Message{Body: []byte(`{"v":"` + strings.NewReplacer("/", `\/`, "+", `\u002B`).Replace(encoded) + `"}`)}
	case 3:
		return dump.Message{Body: charset.UTF16LE.AppendEncoded(nil, []byte("<a>"+encoded+"</a>"))}
	case 4:
		return dump.Message{Body: []byte("\x00\x01\x00\x01\x04\x02\x0enet.msmq://h/q\x03\x06Content-Type: multipart/related; boundary=b\r\n\r\n--b\r\n\r\n" +
			`<Envelope xmlns="http://www.w3.org/2003/05/soap-envelope"><Body/></Envelope>` + "\r\n--b\r\n\r\n" + string(doc) + "\r\n--b--")}
	}
	return dump.Message{Body: []byte("<a>" + regexp.MustCompile(".{76}").ReplaceAllString(encoded, "$0&#xD;\n") + "</a>")}
}

func (h hider) text(text string) dump.Message {
	body := func(s string) dump.Message { return dump.Message{Body: []byte(s)} }
	wide := func(s string) []byte { return charset.UTF16LE.AppendEncoded(nil, []byte(s)) }
	runes := []rune(text)
	cut := 1 + h.IntN(len(runes)-1)
	first, second := string(runes[:cut]), string(runes[cut:])
	switch h.IntN(22) {
	case 18:
		return body("GET /orders?customer=" + url.PathEscape(text))
	case 19, 20:
		return h.nest([]byte(h.xml(text)))
	case 0:
		return body(h.xml(text))
	case 1:
		return body(h.json(text))
	case 2:
		return body(h.xml(h.json(text)))
	case 3:
		return body(h.json(h.xml(text)))
	case 4:
		return body(`{"` + h.escape(text, `\u%04x`) + `":1}`)
	case 5:
		return body("<a>" + h.escape(first, "&#%d;") + "<![CDATA[" + second + "]]></a>")
	case 6:
		return body("<a>" + base64.StdEncoding.EncodeToString(gzipped([]byte(h.json(text)))) + "</a>")
	case 7:
		return dump.Message{Body: wide(h.xml(text))}
	case 8:
		return dump.Message{Body: charset.UTF16BE.AppendEncoded(nil, []byte(h.json(text)))}
	case 9:
		return dump.Message{Body: wide("see " + text)}
	case 10:
		return dump.Message{Body: searchableWCF(h.xml(text))}
	case 11:
		return h.binaryXML(textRecord(first), textRecord(second))
	case 12:
		return h.binaryXML(textRecord(h.json(text)))
	case 13:
		return h.binaryXML(slices.Concat([]byte{0x9e, byte(len(wide(text)))}, wide(text)))
	case 14:
		return dump.Message{Extension: []byte(h.json(text))}
	case 16:
		return body(`["` + h.escape(h.escape(text, "&#%d;"), `\u%04x`) + `"]`)
	case 17:
		return body("a log line: " + h.xml(h.json(h.json(text))))
	case 15:
		return dump.Message{JMS: &dump.JMS{Properties: []dump.JMSValue{{Name: "p", Type: "String", Value: text}}}}
	}
	return body("see " + text)
}

// value returns a pattern, and a message that holds it.
func (h hider) value() (pattern string, m dump.Message) {
	le := binary.LittleEndian
	guid, number := h.guid(), h.Int64()>>h.IntN(63)*int64(1-2*h.IntN(2))
	storedGUID, _ := hex.DecodeString(strings.ReplaceAll(guid, "-", ""))
	slices.Reverse(storedGUID[:4])
	slices.Reverse(storedGUID[4:6])
	slices.Reverse(storedGUID[6:8])
	switch h.IntN(22) {
	case 18:
		return guid, h.binaryXML(append([]byte{0x9e, 16}, storedGUID...))
	case 19:
		return "0.00005", h.binaryXML(le.AppendUint64([]byte{0x92}, math.Float64bits(5e-5)))
	case 20:
		return "123000000000000000", h.binaryXML(le.AppendUint64([]byte{0x92}, math.Float64bits(1.23e17)))
	case 21:
		return fmt.Sprint(number), h.nest(h.binaryXML(le.AppendUint64([]byte{0x8e}, uint64(number)), []byte{1}, []byte("\x40\x01w"), textRecord(guid)).Body)
	case 16:
		return "12345678", h.binaryXML(append([]byte("\xb0\x78\x56\x34\x12"), storedGUID[4:]...))
	case 17:
		return "123456789012", h.binaryXML(slices.Concat([]byte{0xac}, storedGUID[:10], []byte("\x12\x34\x56\x78\x90\x12")))
	case 0:
		return "{" + strings.ToUpper(guid) + "}", h.binaryXML(append([]byte{0xb0}, storedGUID...))
	case 1:
		return "urn:uuid:" + guid, h.binaryXML(append([]byte{0xac}, storedGUID...))
	case 2:
		return guid[4:23], h.binaryXML(append([]byte{0xb0}, storedGUID...))
	case 3:
		return guid, dump.Message{BodyType: 72, Body: storedGUID}
	case 4:
		return guid, h.text([]string{guid, strings.ToUpper(guid), strings.ReplaceAll(guid, "-", "")}[h.IntN(3)])
	case 5:
		return fmt.Sprint(number), h.binaryXML(le.AppendUint64([]byte{0x8e}, uint64(number)))
	case 6:
		return fmt.Sprint(int32(number)), h.binaryXML(le.AppendUint32([]byte{0x8c}, uint32(number)))
	case 7:
		amount := float64(int32(number)) / 100
		return fmt.Sprintf("%.2f", amount), h.binaryXML(le.AppendUint64([]byte{0x92}, math.Float64bits(amount)))
	case 8:
		decimal := le.AppendUint64([]byte{0x94, 0, 0, 3, 0, 0, 0, 0, 0}, uint64(uint32(number))*1000)
		return fmt.Sprint(uint32(number)), h.binaryXML(decimal)
	case 9:
		return fmt.Sprint(int32(number)), dump.Message{BodyType: 3, Body: le.AppendUint32(nil, uint32(number))}
	case 10:
		return "2001-01-01T00:00", h.binaryXML(le.AppendUint64([]byte{0x96}, 631139040000000000))
	case 11:
		return "addressing/anonymous", h.binaryXML([]byte{0xaa, 20})
	case 12:
		pattern = fmt.Sprintf("ORD-%010d", h.Uint32())
	case 14:
		pattern = fmt.Sprintf("%d.%d.%d.%d", h.IntN(256), h.IntN(256), h.IntN(256), h.IntN(256))
	case 13:
		pattern = fmt.Sprintf("net.msmq://host%d.example/q?a&b", h.Uint32())
	default:
		pattern = fmt.Sprintf(`Müller & "Söhne" %d 東京`, h.IntN(1e6))
	}
	return pattern, h.text(pattern)
}

// decodeEverything is the search with no shortcut.
func decodeEverything(t *testing.T, messages []dump.Message, pattern string, ignoreCase bool) (positions []int64) {
	t.Helper()
	q, err := bodytext.NewQuery([]string{pattern}, ignoreCase)
	if err != nil {
		t.Fatal(err)
	}
	var r bodytext.Reader
	for i := range messages {
		_, found := q.Find(messages[i].Body)
		if q.Decode(&r, content.Body(&messages[i]), func([]byte, search.Hit) { found = true }); found {
			positions = append(positions, int64(i))
		}
	}
	return positions
}

func positionsOf(result SearchResult) (positions []int64) {
	for _, match := range result.Matches {
		positions = append(positions, match.Position)
	}
	return positions
}

// rewrittenArchive stores before, and then edits it into after as rewrite does.
func rewrittenArchive(t *testing.T, before, after []dump.Message) *dump.Reader {
	t.Helper()
	path := filepath.Join(t.TempDir(), "b.mqa")
	w, err := dump.Create(path, dump.WriterOptions{Fast: true, Rewritten: true})
	if err != nil {
		t.Fatal(err)
	}
	for b, err := range openSearchable(t, searchableArchive(t, before)).Blocks() {
		if err == nil {
			first := int(b.First())
			b, err = b.Edit(func(i int, m *dump.Message) bool {
				touched := m.Label != after[first+i].Label
				*m = after[first+i]
				return touched
			})
		}
		if err != nil || w.WriteBlock(b) != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return openSearchable(t, path)
}

func openSearchable(t *testing.T, path string) *dump.Reader {
	t.Helper()
	r, err := dump.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = r.Close() })
	return r
}

// padding makes a block large enough for indexes, and hides nothing.
func (h hider) padding() dump.Message {
	body := make([]byte, 40<<10)
	for i := range body {
		body[i] = "ghijklmnopqrstuv"[h.IntN(16)]
	}
	return dump.Message{Body: body}
}

func TestSearchFindsWhatDecodingEverythingFinds(t *testing.T) {
	ruledOut := 0
	for seed := range uint64(30) {
		h := hider{rand.New(rand.NewPCG(seed, 15))}
		messages, patterns := []dump.Message{h.padding()}, []string{h.guid()}
		for range 12 {
			pattern, m := h.value()
			if h.IntN(5) == 0 && m.BodyType == 0 && m.Body != nil {
				m.Body = gzipped(m.Body)
			}
			messages, patterns = append(messages, m), append(patterns, pattern)
		}
		before := slices.Clone(messages)
		for i := 1; i < len(before); i += 2 {
			before[i] = dump.Message{Label: "to be replaced", Body: []byte("http://old.example/")}
		}
		stored, rewritten := openSearchable(t, searchableArchive(t, messages)), rewrittenArchive(t, before, messages)
		for i, pattern := range patterns {
			ignoreCase := h.IntN(3) == 0
			if ignoreCase {
				pattern = strings.ToUpper(pattern)
			}
			want := decodeEverything(t, messages, pattern, ignoreCase)
			for name, blocks := range map[string]blockSource{"memory": searchableBlock(messages...), "archive": stored.Blocks(), "rewritten": rewritten.Blocks()} {
				inBodies, _ := searchAll(t, blocks, SearchOptions{IgnoreCase: ignoreCase, Fields: []string{"body"}}, pattern)
				anywhere, _ := searchAll(t, blocks, SearchOptions{IgnoreCase: ignoreCase}, pattern)
				if !slices.Equal(positionsOf(inBodies), want) || slices.Contains(positionsOf(anywhere), int64(i)) != (i > 0) || anywhere.Unreadable > 0 {
					t.Fatalf("seed %d, %s: %q is in message %d, %.300q; found it in %v and %v, decoding in %v, %d unreadable", seed, name, pattern,
						i, messages[i].Body, positionsOf(inBodies), positionsOf(anywhere), want, anywhere.Unreadable)
				}
			}
		}
		ruledOut += blocksRuledOut(t, stored, patterns[0]) + blocksRuledOut(t, rewritten, patterns[0])
	}
	if ruledOut < 55 {
		t.Errorf("the index ruled an absent GUID out of %d blocks in 60", ruledOut)
	}
}

func blocksRuledOut(t *testing.T, r *dump.Reader, pattern string) (count int) {
	t.Helper()
	q, _ := bodytext.NewQuery([]string{pattern}, false)
	for b, err := range r.Blocks() {
		if err != nil {
			t.Fatal(err)
		}
		var index bodytext.Index
		section, _ := b.BodyIndex(nil)
		if usable, _ := index.Decode(section); usable && q.RulesOut(&index) {
			count++
		}
	}
	return count
}

func TestSearchFindsEveryOrderThatDotNetWrote(t *testing.T) {
	text, err := os.ReadFile("../cmd/mqrescue/testdata/bodies/orders.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	messages, values := []dump.Message{hider{rand.New(rand.NewPCG(1, 1))}.padding()}, [][]string{nil}
	for line := range bytes.Lines(text) {
		var record struct {
			Label    string
			BodyType uint32 `json:"body_type"`
			Body     []byte
			Expected struct {
				OrderID         int64
				Reference, Name string
			}
		}
		if err := json.Unmarshal(line, &record); err != nil {
			t.Fatal(err)
		}
		messages = append(messages, dump.Message{Label: record.Label, BodyType: record.BodyType, Body: record.Body})
		values = append(values, []string{strconv.FormatInt(record.Expected.OrderID, 10), record.Expected.Reference, record.Expected.Name})
	}
	stored := openSearchable(t, searchableArchive(t, messages))
	var decoder readable.Decoder
	for i := 1; i < len(messages); i++ {
		for _, blocks := range []blockSource{searchableBlock(messages...), stored.Blocks()} {
			for _, pattern := range values[i] {
				if got, _ := searchAll(t, blocks, SearchOptions{}, pattern); !slices.Contains(positionsOf(got), int64(i)) || got.Unreadable > 0 {
					t.Errorf("%s: %q was found in %v, not in %d; %d unreadable", messages[i].Label, pattern, positionsOf(got), i, got.Unreadable)
				}
			}
		}
		printed := []rune(decoder.Print(decoder.Open(content.Body(&messages[i]))).Text)
		pattern := string(printed[len(printed)/3 : 2*len(printed)/3])
		if got, _ := searchAll(t, stored.Blocks(), SearchOptions{Fields: []string{"all"}}, pattern); !slices.Contains(positionsOf(got), int64(i)) {
			t.Errorf("%s: all fields do not hold what is printed, %q", messages[i].Label, pattern)
		}
	}
}

func TestSearchCountsTheBodiesThatOnlySeemReadable(t *testing.T) {
	inXML := func(doc []byte) []byte { return []byte("<a>" + base64.StdEncoding.EncodeToString(doc) + "</a>") }
	noise, deep := make([]byte, 300), []byte("<a>the needle lies here</a>")
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // It cannot fail.
	for range 6 {
		deep = inXML(deep)
	}
	for name, c := range map[string]struct {
		body       []byte
		unreadable int
	}{
		"PDF": {[]byte("%PDF-1.7"), 1}, "cut JSON": {[]byte(`{"a":"nee`), 1},
		"zip": {inXML(append([]byte("PK\x03\x04"), noise...)), 1}, "cut gzip": {inXML(gzipped(noise)[:90]), 1},
		"protobuf": {[]byte("\x08\xed\xa5\x02\x12\x21Fabrikam and Sons, of Springfield"), 1}, "FIX": {[]byte("8=FIX.4.2\x0135=Order\x01"), 0},
		"MessagePack": {[]byte("\x82\xa7OrderId\xcd\x54\x32\xa4Name\xb1Fabrikam and Sons"), 1},
		"too deep":    {deep, 1}, "a key or a hash": {inXML(noise), 0},
	} {
		if got, _ := searchAll(t, searchableBlock(dump.Message{Body: c.body}), SearchOptions{}, "needle"); got.Matched > 0 || got.Unreadable != c.unreadable ||
			(got.PlainBytes == 1) != (name == "protobuf" || name == "MessagePack") {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestAGUIDIsFoundAsTheWholeExtension(t *testing.T) {
	blocks := searchableBlock(dump.Message{Extension: []byte("\x46\xd0\x86\x82\x40\x97\xe4\xa3\x95\xcf\xff\x46\x69\x9c\x73\xc4")})
	if got, _ := searchAll(t, blocks, SearchOptions{}, "8286d046-9740-a3e4-95cf-ff46699c73c4"); got.Matched != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestABinaryNumberMatchesOnlyWhole(t *testing.T) {
	blocks := searchableBlock(hider{rand.New(rand.NewPCG(1, 1))}.binaryXML(binary.LittleEndian.AppendUint32([]byte{0x8c}, 7_310_425)))
	for pattern, want := range map[string][2]int{"7310425": {1, 1}, "7310425.00": {1, 1}, "31042": {0, 1}, "-7310425": {0, 0}} {
		usual, _ := searchAll(t, blocks, SearchOptions{}, pattern)
		all, _ := searchAll(t, blocks, SearchOptions{Fields: []string{"all"}}, pattern)
		if got := [2]int{usual.Matched, all.Matched}; got != want {
			t.Errorf("%s: got %v, want %v", pattern, got, want)
		}
	}
}
