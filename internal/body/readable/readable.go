// Package readable turns a message body into text for people: XML, text or a hex dump.
package readable

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"

	"github.com/mqrescue/mqrescue/internal/body/wcf"
	"github.com/mqrescue/mqrescue/internal/text/phrase"
	"github.com/mqrescue/mqrescue/internal/text/safetext"
	"github.com/mqrescue/mqrescue/internal/text/xmlscan"
)

// maxGzipSize bounds what a compressed body may expand to. A larger one is shown as it is stored.
const maxGzipSize = 16 << 20

// maxDumpSize is MSMQ's largest message. A hex dump takes five times the room of its bytes.
const maxDumpSize = 4 << 20

// Form is how a body is shown.
type Form string

// The forms.
const (
	XML  Form = "xml"
	Text Form = "text"
	Hex  Form = "hex"
)

// View is a body made readable.
type View struct {
	Form Form
	// Description says what the body was taken for.
	Description string
	// Text is valid UTF-8. In the Text form it may hold control characters.
	Text string
}

// Decode chooses the most readable form that loses nothing.
func Decode(body []byte) View {
	if len(body) == 0 {
		return View{Form: Text, Description: "empty"}
	}
	if wcf.IsFramed(body) {
		return decodeWCF(body)
	}
	if plain, ok := gunzip(body); ok {
		view := decodeText(plain)
		view.Description += ", decompressed from gzip"
		return view
	}
	return decodeText(body)
}

// Dump shows the bytes as they are.
func Dump(body []byte) View { return View{Hex, "bytes", hexDump(body)} }

func hexDump(body []byte) string {
	if len(body) <= maxDumpSize {
		return hex.Dump(body)
	}
	return hex.Dump(body[:maxDumpSize]) + fmt.Sprintf("%d more bytes are not shown; 'mqrescue export --as bodies' writes them all.\n", len(body)-maxDumpSize)
}

func decodeWCF(body []byte) View {
	r, err := wcf.Render(body)
	view := View{Form: XML, Description: "WCF", Text: strings.Join(r.Envelopes, "\n\n")}
	if r.Sessiongram {
		view.Description += " sessiongram of " + phrase.Count(len(r.Envelopes), "envelope")
	}
	if r.ContentType != "" {
		view.Description += ", " + strings.ToValidUTF8(r.ContentType, "\uFFFD")
	}
	if r.Attachments > 0 {
		view.Description += ", with " + phrase.Count(r.Attachments, "attachment") + " not shown"
	}
	if err == nil {
		return view
	}
	view.Description += fmt.Sprintf("; undecodable: %v", err)
	if view.Text != "" {
		view.Text += "\n\nThe XML cannot be read further. The whole body:\n"
	}
	view.Form, view.Text = Hex, view.Text+hexDump(body)
	return view
}

func gunzip(body []byte) ([]byte, bool) {
	if !bytes.HasPrefix(body, []byte("\x1f\x8b")) {
		return nil, false
	}
	reader, err := gzip.NewReader(bytes.NewReader(body))
	if err != nil {
		return nil, false
	}
	plain, err := io.ReadAll(io.LimitReader(reader, maxGzipSize+1))
	return plain, err == nil && len(plain) <= maxGzipSize
}

func decodeText(body []byte) View {
	if text := trimText(body); isText(text) {
		if utf8.Valid(text) {
			return View{Text, "UTF-8 text", string(text)}
		}
		return View{Text, "text in an unknown code page", safetext.Lines(string(text))}
	}
	if encoding := detectUTF16(body); encoding != xmlscan.UTF8 {
		if text := trimText(encoding.AppendDecoded(nil, body)); isText(text) && !bytes.ContainsRune(text, utf8.RuneError) {
			return View{Text, "UTF-16 text", string(text)}
		}
	}
	return Dump(body)
}

// trimText removes a byte-order mark and the NUL that ends a C string.
func trimText(text []byte) []byte {
	return bytes.TrimSuffix(bytes.TrimPrefix(text, []byte("\uFEFF")), []byte{0})
}

// isText allows a few odd characters, such as an escape or a letter of another code page.
func isText(text []byte) bool {
	odd, total := 0, 0
	for _, character := range string(text) {
		if total++; character == 0 {
			return false
		}
		if character == utf8.RuneError || unicode.IsControl(character) && !unicode.IsSpace(character) {
			odd++
		}
	}
	return total > 0 && odd*5 <= total
}

// detectUTF16 wants a byte-order mark or a fair share of ASCII, since any two bytes spell some character.
func detectUTF16(body []byte) xmlscan.Encoding {
	var little, big int
	for unit := range slices.Chunk(body, 2) {
		if len(unit) < 2 {
			return xmlscan.UTF8
		}
		if unit[1] == 0 && isPrintableASCII(unit[0]) {
			little++
		} else if unit[0] == 0 && isPrintableASCII(unit[1]) {
			big++
		}
	}
	switch enough := max(len(body)/8, 2); {
	case bytes.HasPrefix(body, []byte("\xff\xfe")):
		return xmlscan.UTF16LE
	case bytes.HasPrefix(body, []byte("\xfe\xff")), big >= enough && big > little:
		return xmlscan.UTF16BE
	case little >= enough:
		return xmlscan.UTF16LE
	}
	return xmlscan.UTF8
}

func isPrintableASCII(c byte) bool { return c >= ' ' && c <= '~' }
