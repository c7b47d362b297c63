package reports

import (
	"bufio"
	"cmp"
	_ "embed" // for the style sheet
	"fmt"
	"html"
	"strings"

	"github.com/mqrescue/mqrescue/internal/text/safetext"
)

//go:embed style.css
var styleSheet string

// htmlHead has a policy that forbids every script and request, as a second
// line of defence behind escaping.
const htmlHead = `<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>%[1]s</title>
<style>
%[2]s</style>
</head>
<body>
<header><p>mqrescue</p><h1>%[1]s</h1></header>
<main>
`

// htmlMarkup writes one file that needs no other.
type htmlMarkup struct {
	out *bufio.Writer
	// inSection is set once there has been a heading for captions to go under.
	inSection bool
	// titled is set once the page has a heading or paragraph. Facts before that are its summary.
	titled bool
	// numeric tells which columns of the open table are aligned to the right.
	numeric []bool
}

func escapeHTML(text string) string { return html.EscapeString(safetext.Terminal(text)) }

func (h *htmlMarkup) element(tag, text string) {
	h.titled = true
	fmt.Fprintf(h.out, "<%[1]s>%[2]s</%[1]s>\n", tag, escapeHTML(text))
}

func (h *htmlMarkup) begin(title string) {
	fmt.Fprintf(h.out, htmlHead, escapeHTML(cmp.Or(title, "Report")), styleSheet)
}

func (h *htmlMarkup) end() { h.out.WriteString("</main>\n</body>\n</html>\n") }

func (h *htmlMarkup) heading(text string) {
	h.inSection = true
	h.element("h2", text)
}

func (h *htmlMarkup) caption(text string) {
	if h.inSection {
		h.element("h3", text)
	} else {
		h.element("h2", text)
	}
}

func (h *htmlMarkup) note(text string) { h.element("p", text) }

// facts sets quantities as a row of tiles, above a list of the other values.
func (h *htmlMarkup) facts(facts Facts) {
	if !h.titled {
		h.caption("Summary")
	}
	var tiles, list strings.Builder
	for _, f := range facts {
		into := &list
		if f.Value.kind >= countCell {
			into = &tiles
		}
		fmt.Fprintf(into, "<div><dt>%s</dt><dd>%s</dd></div>\n", escapeHTML(f.Label), escapeHTML(f.Value.forPeople()))
	}
	if tiles.Len() > 0 {
		h.out.WriteString("<dl class=\"tiles\">\n" + tiles.String() + "</dl>\n")
	}
	if list.Len() > 0 {
		h.out.WriteString("<dl class=\"facts\">\n" + list.String() + "</dl>\n")
	}
}

func (h *htmlMarkup) numbered(items []string) {
	h.out.WriteString("<ol>\n")
	for _, item := range items {
		h.element("li", item)
	}
	h.out.WriteString("</ol>\n")
}

func (h *htmlMarkup) preformatted(text string) {
	// A parser drops one line feed after the tag, so the text's own first one is kept.
	h.out.WriteString("<pre>\n" + html.EscapeString(safetext.Lines(text)) + "</pre>\n")
}

func (h *htmlMarkup) findings(findings Findings) {
	h.out.WriteString("<ul class=\"findings\">\n")
	for _, f := range findings {
		text, items := f.parts()
		fmt.Fprintf(h.out, "<li><strong>%s</strong> %s", escapeHTML(f.headline()), escapeHTML(text))
		for _, item := range items {
			fmt.Fprintf(h.out, "<br>&bull; %s", escapeHTML(item))
		}
		h.out.WriteString("</li>\n")
	}
	h.out.WriteString("</ul>\n")
}

func (h *htmlMarkup) grid(columns []Column, first []row, _ bool) rowWriter {
	h.numeric = numericColumns(columns, first)
	h.out.WriteString("<div class=\"table\"><table>\n<thead><tr>")
	for i, c := range columns {
		class := ""
		if h.numeric[i] {
			class = ` class="number"`
		}
		fmt.Fprintf(h.out, "<th%s>%s</th>", class, escapeHTML(c.Title))
	}
	h.out.WriteString("</tr></thead>\n<tbody>\n")
	return writeRows(h, first)
}

func (h *htmlMarkup) write(r row) {
	switch {
	case r.total:
		h.out.WriteString(`<tr class="total">`)
	case r.others > 0:
		h.out.WriteString(`<tr class="other">`)
	default:
		h.out.WriteString("<tr>")
	}
	for i, c := range r.cells {
		h.cell(c, h.numeric[i])
	}
	h.out.WriteString("</tr>\n")
}

// An address of more than longWord columns may wrap, but only after a separator. One that has
// more than longPiece columns between two separators, like a hash, may be broken anywhere.
const longWord, longPiece = 24, 63

func (h *htmlMarkup) cell(c Cell, numeric bool) {
	safe := safetext.Terminal(c.forPeople())
	text, attributes := html.EscapeString(safe), ""
	isWord := !strings.Contains(safe, " ")
	switch {
	case c.kind == shareCell:
		attributes = ` class="number"`
		text += fmt.Sprintf(`<span class="bar"><span style="width:%.1f%%"></span></span>`, 100*min(max(c.fraction(), 0), 1))
	case numeric:
		attributes = ` class="number"`
	case timeCell <= c.kind && c.kind <= newestCell:
		date, clock, _ := strings.Cut(text, " ")
		attributes, text = ` class="time"`, "<span>"+date+"</span> "+clock
	case isWord && narrowest(safe) > longPiece:
		attributes = ` class="code long"`
	case isWord && width(safe) > longWord && strings.ContainsAny(safe, `\/`):
		// The title keeps the address in one piece, for those who search the file.
		attributes, text = ` class="code" title="`+text+`"`, withBreaks(safe)
	case isWord && (width(safe) > longWord || strings.ContainsAny(safe, `\/@`)):
		attributes = ` class="code"`
	case narrowest(safe) > longWord:
		attributes = ` class="long"`
	}
	h.out.WriteString("<td" + attributes + ">" + text + "</td>")
}

// withBreaks escapes an address, and marks a place to wrap after each separator.
func withBreaks(address string) string {
	var pieces []string
	for address != "" {
		piece := nextPiece(address, true)
		pieces, address = append(pieces, html.EscapeString(piece)), address[len(piece):]
	}
	return strings.Join(pieces, "<wbr>")
}

func (h *htmlMarkup) finish() { h.out.WriteString("</tbody>\n</table></div>\n") }
