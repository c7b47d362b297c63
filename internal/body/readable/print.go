package readable

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mqrescue/mqrescue/internal/text/phrase"
	"github.com/mqrescue/mqrescue/internal/text/safetext"
)

// maxDumpSize is MSMQ's largest message. A hex dump takes five times the room of its bytes.
const maxDumpSize = 4 << 20

// Form is how a body is shown.
type Form string

// The forms. XMLForm is XML that was printed from an encoding of WCF's.
const (
	XMLForm  Form = "xml"
	TextForm Form = "text"
	HexForm  Form = "hex"
)

// View is a body made readable.
type View struct {
	Form Form
	// Description says what the body was taken for.
	Description string
	// Text is valid UTF-8. In TextForm it may hold control characters.
	Text string
	// Fault says why some of the body could not be read.
	Fault error
}

// Dump shows the bytes as they are.
func Dump(body []byte) View { return View{Form: HexForm, Description: "bytes", Text: hexDump(body)} }

func hexDump(body []byte) string {
	if len(body) <= maxDumpSize {
		return hex.Dump(body)
	}
	return hex.Dump(body[:maxDumpSize]) + fmt.Sprintf("%d more bytes are not shown; 'mqrescue export --as bodies' writes them all.\n", len(body)-maxDumpSize)
}

// Print chooses the most readable form that loses nothing. Binary formats are
// printed as far as they can be read, and then as bytes.
func (d *Decoder) Print(c Content) View {
	view := d.printKind(c)
	if view.Fault != nil && c.Kind != Bytes && c.Kind != XML && c.Kind != JSON && c.Kind != Zip {
		if view.Text != "" {
			view.Text += "\n\nThe body cannot be read further. The whole body:\n"
		}
		view.Form, view.Text = HexForm, view.Text+hexDump(c.Data)
	}
	if c.padding > 2 { // Two are the end of a C string.
		view.Description += ", padded with " + phrase.Count(c.padding, "NUL")
	}
	for _, l := range slices.Backward(c.layers) {
		view.Description += ", decompressed from " + string(l.method)
	}
	view.Fault = cmp.Or(c.Fault, view.Fault)
	switch {
	case errors.Is(view.Fault, ErrClosed):
		view.Description += "; " + view.Fault.Error()
	case view.Fault != nil && !errors.Is(view.Fault, ErrUnknownFormat):
		view.Description += "; undecodable: " + view.Fault.Error()
	}
	return view
}

// Printed returns the Text and the Fault of [Decoder.Print], mostly without copying. It may leave out the hex dump after a fault.
// The text is valid until the Decoder is used again.
func (d *Decoder) Printed(c Content) (text []byte, err error) {
	switch {
	case c.Kind == WCF:
		text, err = d.documents[0].xml.PrintFramed(c.Data)
	case c.Kind == BinaryXML:
		text, err = d.documents[0].xml.PrintBinary(c.Data)
	case (c.Kind == XML || c.Kind == JSON) && utf8.Valid(c.Data):
		return c.Data, cmp.Or(c.Fault, d.documents[0].check(c.Kind, c.Data))
	}
	if text == nil {
		view := d.Print(c)
		return []byte(view.Text), view.Fault
	}
	return text, cmp.Or(c.Fault, err)
}

func (d *Decoder) printKind(c Content) (view View) {
	switch c.Kind {
	case Empty:
		return View{Form: TextForm, Description: "empty"}
	case WCF:
		return d.printWCF(c.Data)
	case BinaryXML:
		text, err := d.documents[0].xml.PrintBinary(c.Data)
		return View{XMLForm, "binary XML without WCF's framing", string(text), err}
	case BinaryFormatter:
		view = View{Form: TextForm, Description: ".NET objects from BinaryFormatter"}
		view.Text, view.Fault = d.objects.Print(c.Data)
	case Scalar:
		return View{Form: TextForm, Description: "ActiveX value, " + TypeName(c.bodyType), Text: string(c.Data)}
	case XML, JSON:
		view = printText(c)
		view.Description = strings.ToUpper(string(c.Kind)) + ", " + view.Description
		view.Fault = d.documents[0].check(c.Kind, c.Data)
	case PlainText, JMSMap, JMSStream:
		return printText(c)
	case Zip:
		return d.printFiles(c.Files)
	case Bytes:
		view = Dump(c.Data)
		view.Fault = ErrUnknownFormat
	}
	return view
}

func (d *Decoder) printFiles(files []File) View {
	view := View{Form: TextForm, Description: "ZIP archive of " + phrase.Count(len(files), "file")}
	var text strings.Builder
	for _, f := range files {
		if text.Len() > 5*maxDumpSize {
			text.WriteString("The other files are not shown; 'mqrescue export --as bodies' writes the archive.\n")
			break
		}
		inner, file := d.openFile(f)
		part := inner.Print(file)
		fmt.Fprintf(&text, "%q: %s\n%s\n\n", f.Name, part.Description, part.Text)
		view.Fault = cmp.Or(view.Fault, part.Fault)
	}
	view.Text = text.String()
	return view
}

func printText(c Content) View {
	if !utf8.Valid(c.Data) {
		return View{Form: TextForm, Description: "text in an unknown code page", Text: safetext.Lines(string(c.Data))}
	}
	return View{Form: TextForm, Description: cmp.Or(c.Charset, "UTF-8") + " text", Text: string(c.Data)}
}

func (d *Decoder) printWCF(body []byte) View {
	text, err := d.documents[0].xml.PrintFramed(body)
	r := d.documents[0].xml.Rendering()
	view := View{Form: XMLForm, Description: "WCF", Text: string(text), Fault: err}
	if r.Sessiongram {
		view.Description += " sessiongram of " + phrase.Count(len(r.Envelopes), "envelope")
	}
	if r.ContentType != "" {
		view.Description += ", " + strings.ToValidUTF8(r.ContentType, "\uFFFD")
	}
	if r.Attachments > 0 {
		view.Description += ", with " + phrase.Count(r.Attachments, "attachment") + " not shown"
	}
	return view
}
