package mapfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/unicode/norm"

	"github.com/mqrescue/mqrescue/internal/addrmap"
	"github.com/mqrescue/mqrescue/internal/text/textfile"
)

// Delimiters that are not one character between cells.
const (
	equalsSign = '=' // OLD=NEW, as on the command line
	spaces     = ' ' // aligned columns
)

// sampleRows are enough to tell the delimiter.
const sampleRows = 200

func readText(name string, data []byte) (*table, error) {
	text, err := decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s %w", name, err)
	}
	if start := strings.TrimSpace(text); strings.HasPrefix(start, "{") || strings.HasPrefix(start, "<") {
		return nil, errors.New(name + " holds JSON or XML, not a sheet; a map file is .xlsx or CSV with an old and a new column")
	}
	t := &table{name: name, unit: "line"}
	s := splitter{text: text, delimiter: chooseDelimiter(text)}
	for s.text != "" {
		if err := t.add(s.next()); err != nil {
			return nil, err
		}
	}
	return t.splitAgain()
}

// splitAgain mends a table whose lines a spreadsheet put whole into one column,
// as it does when it expects another delimiter.
func (t *table) splitAgain() (*table, error) {
	var sample strings.Builder
	for i, r := range t.rows {
		if !isOneCell(r) || strings.Contains(firstCell(r), "\n") {
			return t, nil
		}
		if i < sampleRows {
			sample.WriteString(firstCell(r) + "\n")
		}
	}
	split := &table{name: t.name, unit: t.unit}
	delimiter := chooseDelimiter(sample.String())
	for _, r := range t.rows {
		s := splitter{text: firstCell(r), delimiter: delimiter}
		_, cells := s.next()
		if err := split.add(r.number, cells); err != nil {
			return nil, err
		}
	}
	return split, nil
}

// decode returns UTF-8 with every line ending in \n.
func decode(data []byte) (string, error) {
	data, err := io.ReadAll(textfile.NewReader(bytes.NewReader(data)))
	if err != nil {
		return "", fmt.Errorf("cannot be decoded: %w", err)
	}
	data = bytes.TrimRight(data, "\x00\x1a") // padding, and the end mark that copy /a adds
	if bytes.IndexByte(data, 0) >= 0 {
		return "", errors.New("is neither a workbook nor text in one encoding; save it as .xlsx or as CSV UTF-8")
	}
	text := strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(string(data))
	var decoded strings.Builder
	// Line by line, since rows get pasted in from other files.
	for line := range strings.Lines(text) {
		if !utf8.ValidString(line) {
			if line, err = charmap.Windows1252.NewDecoder().String(line); err != nil {
				return "", fmt.Errorf("cannot be decoded: %w", err)
			}
		}
		decoded.WriteString(line)
	}
	return strings.ReplaceAll(decoded.String(), "\ufeff", ""), nil
}

// clean drops the padding around a cell, and the marks that keep a spreadsheet from reading it as a number.
func clean(cell string) string {
	isPadding := func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) }
	cell = norm.NFC.String(strings.TrimFunc(cell, isPadding)) // as Windows composes accents
	switch {
	case len(cell) > 2 && strings.HasPrefix(cell, `="`) && strings.HasSuffix(cell, `"`):
		cell = cell[2 : len(cell)-1]
	case strings.HasPrefix(cell, "'"):
		cell = strings.TrimSuffix(cell[1:], "'")
	}
	return strings.TrimFunc(cell, isPadding)
}

// chooseDelimiter takes the one that a sep= line names, or else the one that uncovers the most addresses and headers.
func chooseDelimiter(text string) byte {
	first, _, _ := strings.Cut(strings.TrimLeft(text, "\n"), "\n")
	if delimiter, ok := statedDelimiter(first); ok {
		return delimiter
	}
	best, bestScore := byte(','), 0
	for _, delimiter := range []byte{',', ';', '\t', '|', equalsSign, spaces} {
		if score := scoreDelimiter(text, delimiter); score > bestScore {
			best, bestScore = delimiter, score
		}
	}
	return best
}

func statedDelimiter(line string) (byte, bool) {
	rest, ok := strings.CutPrefix(strings.ToLower(strings.TrimLeft(line, `" `)), "sep=")
	if !ok || rest == "" || !strings.ContainsAny(rest[:1], ",;\t|") {
		return 0, false
	}
	return rest[0], true
}

func scoreDelimiter(text string, delimiter byte) int {
	s := splitter{text: text, delimiter: delimiter}
	score := 0
	for rows := 0; rows < sampleRows && s.text != ""; {
		_, cells := s.next()
		if len(cells) == 0 {
			continue
		}
		rows++
		// Every word of a sentence looks like a host name.
		if delimiter == spaces && len(cells) > 2 && (!looksLikeAddress(cells[0]) || !looksLikeAddress(cells[1])) {
			continue
		}
		hosts, sure := 0, 0
		for _, cell := range cells[:min(len(cells), maxColumns)] {
			cell = withoutComment(clean(cell))
			switch {
			case looksLikeAddress(cell) && !strings.ContainsAny(cell, "\t,|"), parseHeader(cell).side != neither:
				sure++
			case isValid(cell):
				hosts++
			}
		}
		if sure+hosts >= 2 {
			score += 1 + 2*min(sure, 2)
		}
	}
	return score
}

// splitter cuts text into rows. Unlike encoding/csv it allows padding around
// quotes, and an unclosed quote does not swallow the rows that follow it.
type splitter struct {
	text      string
	delimiter byte
	line      int
	cells     []string
}

// next returns a row's first line number and its cells, which the next call overwrites.
func (s *splitter) next() (int, []string) {
	s.line++
	first := s.line
	line, rest, _ := strings.Cut(s.text, "\n")
	s.cells = s.cells[:0]
	switch {
	case isRemark(line, s.delimiter):
		s.text = rest
	case s.delimiter == equalsSign || s.delimiter == spaces:
		s.text = rest
		s.cells = splitLoosely(line, s.delimiter)
	default:
		for more := true; more; {
			var cell string
			if cell, more = s.cell(); len(s.cells) < maxColumns {
				s.cells = append(s.cells, cell)
			}
		}
	}
	return first, s.cells
}

// isRemark reports whether a line is a sep= line, a line drawn under a header, a Markdown fence, or a comment such as #TYPE.
func isRemark(line string, delimiter byte) bool {
	if _, ok := statedDelimiter(line); ok || strings.Trim(line, "-=|:+ \t") == "" || strings.HasPrefix(line, "```") {
		return true
	}
	comment, ok := strings.CutPrefix(strings.TrimLeft(line, `" `), "#")
	// A row number, or a spreadsheet's error value, starts a row that counts.
	first, _, _ := strings.Cut(comment, string(delimiter))
	switch first = strings.TrimRight(first, `" `); {
	case !ok, first == "N/A", first == "REF!", first == "VALUE!", first == "NAME?":
		return false
	case first != "" && strings.Trim(first, "0123456789") == "":
		return false
	}
	// A header may start with a column called #, or be commented out as a whole.
	var r row
	for cell := range strings.SplitSeq(comment, string(delimiter)) {
		if len(r.cells) < maxColumns {
			r.cells = append(r.cells, strings.Trim(cell, `" `))
		}
	}
	return delimiter == spaces || headerRank(r) <= rankUnknownSubject
}

// cell takes one cell, and reports whether its row goes on.
func (s *splitter) cell() (string, bool) {
	cell, rest, ok := s.quotedCell()
	if ok {
		s.line += strings.Count(cell, "\n")
	} else {
		end := strings.IndexAny(s.text, string(s.delimiter)+"\n")
		if end < 0 {
			end = len(s.text)
		}
		cell, rest = s.text[:end], s.text[end:]
	}
	s.text = rest[min(1, len(rest)):]
	return cell, rest != "" && rest[0] == s.delimiter
}

func (s *splitter) quotedCell() (cell, rest string, ok bool) {
	const padding = " \u00a0"
	text, ok := strings.CutPrefix(strings.TrimLeft(s.text, padding), `"`)
	for end := 0; ok; end += 2 {
		i := strings.IndexByte(text[end:], '"')
		if i < 0 {
			break
		}
		if end += i; !strings.HasPrefix(text[end:], `""`) {
			rest = strings.TrimLeft(text[end+1:], padding)
			return strings.ReplaceAll(text[:end], `""`, `"`), rest, rest == "" || rest[0] == '\n' || rest[0] == s.delimiter
		}
	}
	return "", "", false
}

// splitLoosely cuts OLD=NEW, OLD -> NEW, or columns that are aligned with spaces.
func splitLoosely(line string, delimiter byte) []string {
	line, _, _ = strings.Cut(line, " #")
	for _, arrow := range []string{"->", "=>", "→"} {
		if strings.Contains(line, arrow) {
			return strings.SplitN(line, arrow, maxColumns)
		}
	}
	if delimiter == equalsSign {
		if old, replacement, ok := addrmap.Split(line); ok {
			return []string{old, replacement}
		}
		return []string{line}
	}
	var cells []string
	for word := range strings.FieldsSeq(line) {
		// A header such as Old IP is one cell.
		if last := len(cells) - 1; last >= 0 && isSubject(strings.ToLower(word)) && parseHeader(cells[last]).side != neither {
			cells[last] += " " + word
		} else if len(cells) < maxColumns {
			cells = append(cells, word)
		}
	}
	return cells
}
