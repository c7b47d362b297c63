// Package valuelist reads the lists that people give to IN @FILE and to search -f.
package valuelist

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mqrescue/mqrescue/internal/addrmap/mapfile"
	"github.com/mqrescue/mqrescue/internal/text/textfile"
)

// Limits on a list.
const (
	maxValues = 1_000_000
	maxSize   = 64 << 20
)

var (
	errTooLong  = errors.New("the list is longer than 64 MiB")
	errTooMany  = errors.New("the list has more than 1,000,000 values")
	errEmpty    = errors.New("the list is empty; write one value on each line")
	errWorkbook = errors.New("it is a workbook; name the column with the values by its header, as in FILE#OrderId")
)

const columnAdvice = "name the one with the values by its header, as in FILE#OrderId"

// List is the values of a file.
type List struct {
	Values []string
	// Table says why the lines seem to be the rows of a table. Each is a value all the same.
	Table error
}

// Open reads the list that name stands for: a file with a value on each line,
// or FILE#COLUMN for the cells under a header of a CSV file or workbook.
func Open(name string) (List, error) {
	path, column := splitName(name)
	file, err := textfile.Open(path)
	if err != nil {
		return List{}, err
	}
	defer file.Close()
	if column == "" {
		return Read(path, file)
	}
	var list List
	err = mapfile.ReadColumn(path, file, maxSize, column, func(cell string) error { return list.add(clean(cell)) })
	if err == nil && len(list.Values) == 0 {
		err = fmt.Errorf("%s: the column %q is empty", path, column)
	}
	return list, err
}

// splitName allows # in the file's name and in the header.
func splitName(name string) (path, column string) {
	for end := len(name); end > 0; end = strings.LastIndexByte(name[:end], '#') {
		if _, err := os.Stat(name[:end]); err == nil {
			return name[:end], strings.TrimPrefix(name[end:], "#")
		}
	}
	path, column, _ = strings.Cut(name, "#")
	return path, column
}

// Read reads a value from each line that is not blank. It drops the white space around
// a value, invisible characters, and the quotes that a spreadsheet or Export-Csv adds.
func Read(name string, r io.Reader) (List, error) {
	list, err := readLines(bufio.NewReader(r))
	if err != nil {
		return List{}, fmt.Errorf("%s: %w", name, err)
	}
	if list.Table != nil {
		list.Table = fmt.Errorf("%s: %w", name, list.Table)
	}
	return list, nil
}

func readLines(r *bufio.Reader) (list List, err error) {
	// A read error shows again below.
	if start, _ := r.Peek(4); mapfile.IsWorkbook(start) {
		return list, errWorkbook
	}
	text, whole, err := textfile.ReadAll(r, maxSize)
	if err != nil {
		return list, err
	} else if !whole {
		return list, errTooLong
	}
	number, separated := 0, 0
	for line := range strings.Lines(text) {
		number++
		if !utf8.ValidString(line) {
			line = string(utf8.RuneError)
		}
		line = clean(line)
		if line == "" || number == 1 && strings.HasPrefix(line, "#TYPE ") {
			continue
		}
		value, isOneCell := unquote(line)
		if !isOneCell && list.Table == nil {
			list.Table = fmt.Errorf("line %d has several columns; %s", number, columnAdvice)
		}
		if hasSeparator(line) {
			separated++
		}
		if err := list.add(value); err != nil {
			return list, fmt.Errorf("line %d: %w", number, err)
		}
	}
	if len(list.Values) == 0 {
		return list, errEmpty
	}
	if separated == len(list.Values) && list.Table == nil {
		list.Table = fmt.Errorf(`every line has a comma or a semicolon, as if it had several columns; %s, or put each value in "double quotes"`, columnAdvice)
	}
	return list, nil
}

// rounded matches what Excel makes of a long number, such as 1.23457E+11.
var rounded = regexp.MustCompile(`^\d[.,]\d+E\+[1-9]\d$`)

func (l *List) add(value string) error {
	switch {
	case value == "":
		return nil
	case strings.ContainsAny(value, "\x00\ufffd"):
		return errors.New("it is not text in " + textfile.Encodings + "; save the file as UTF-8")
	case strings.Contains(value, "E+") && rounded.MatchString(value):
		return fmt.Errorf("%s is a number that a spreadsheet has rounded; format the column as text, and fill it in again", value)
	case len(l.Values) == maxValues:
		return errTooMany
	}
	l.Values = append(l.Values, value)
	return nil
}

// clean drops what is easy to paste and hard to see, and would quietly match nothing.
func clean(text string) string {
	previous := ' '
	text = strings.Map(func(r rune) rune {
		// Persian, the Indic scripts and emoji are spelled with joiners.
		joins := (r == '\u200c' || r == '\u200d') && previous >= '\u0600' && !isInvisible(previous)
		previous = r
		if isInvisible(r) && !joins {
			return -1
		}
		return r
	}, text)
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || isInvisible(r) })
}

func isInvisible(r rune) bool { return r >= utf8.RuneSelf && unicode.Is(unicode.Cf, r) }

// hasSeparator reports whether a line seems to have several columns. A comma before a space, as in "Contoso, Ltd", does not count.
func hasSeparator(line string) bool {
	return line[0] != '"' && strings.ContainsAny(strings.ReplaceAll(line, ", ", ""), ",;")
}

// unquote takes a line for one cell, unless a tab or quotes show that it has more.
func unquote(line string) (value string, isOneCell bool) {
	// Excel keeps the leading zeros of ="007".
	quoted := strings.TrimPrefix(line, "=")
	if len(quoted) < 2 || quoted[0] != '"' || quoted[len(quoted)-1] != '"' {
		return line, !strings.Contains(line, "\t") && !strings.Contains(line, `",`) && !strings.Contains(line, `";`)
	}
	inner := quoted[1 : len(quoted)-1]
	if strings.Contains(strings.ReplaceAll(inner, `""`, ""), `"`) {
		return line, false
	}
	return strings.ReplaceAll(inner, `""`, `"`), true
}

// ForSelector returns the values for IN @name. A GUID is there in both cases,
// since SQL Server lists them in upper case and .NET writes lower.
func ForSelector(name string) ([]string, error) {
	list, err := Open(name)
	if err != nil {
		return nil, err
	}
	const guidSize = 36
	values := list.Values
	for _, value := range list.Values {
		if len(value) == guidSize && strings.Count(value, "-") == 4 && strings.Trim(value, "-0123456789abcdefABCDEF") == "" {
			values = append(values, strings.ToLower(value), strings.ToUpper(value))
		}
	}
	return values, list.Table
}
