package filter

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/mqrescue/mqrescue/internal/text/textfile"
)

// Limits on a list of values.
const (
	maxListValues = 1_000_000
	maxListSize   = 64 << 20
)

// ReadList reads the values for IN @FILE, one to a line. It drops the white
// space around a value, and the quotes that a spreadsheet or Export-Csv adds.
func ReadList(path string) ([]string, error) {
	file, err := textfile.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	values, err := readList(textfile.NewReader(file))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return withBothCases(values), nil
}

// withBothCases lets a GUID match in either case: SQL Server lists them in upper case, and .NET writes lower.
func withBothCases(values []string) []string {
	const guidSize = 36
	for _, value := range values {
		if len(value) == guidSize && strings.Count(value, "-") == 4 && strings.Trim(value, "-0123456789abcdefABCDEF") == "" {
			values = append(values, strings.ToLower(value), strings.ToUpper(value))
		}
	}
	return values
}

func readList(r io.Reader) (values []string, err error) {
	text, err := io.ReadAll(io.LimitReader(r, maxListSize+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxListSize {
		return nil, errors.New("the list is longer than 64 MiB")
	}
	number, separated := 0, 0
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))) {
		value, ok := listValue(line)
		if value != "" && HasSeparator(line) {
			separated++
		}
		switch number++; {
		case !utf8.ValidString(line) || strings.Contains(line, "\x00"):
			return nil, fmt.Errorf("line %d is not text in UTF-8 or UTF-16; save the list as UTF-8 text", number)
		case !ok:
			return nil, fmt.Errorf("line %d has several columns; keep only the one with the values", number)
		case len(values) == maxListValues:
			return nil, errors.New("the list has more than 1,000,000 values")
		case value != "":
			values = append(values, value)
		}
	}
	if len(values) == 0 {
		return nil, errors.New("the list is empty")
	}
	if separated == len(values) {
		return nil, errors.New(`every line has a comma or a semicolon, as if it had several columns; keep one value to a line, in "double quotes" if it has one of those`)
	}
	return values, nil
}

// HasSeparator reports whether a line seems to have several columns. A comma before a space, as in "Contoso, Ltd", does not count.
func HasSeparator(line string) bool {
	return !strings.HasPrefix(strings.TrimSpace(line), `"`) && strings.ContainsAny(strings.ReplaceAll(line, ", ", ""), ",;")
}

// listValue takes a line for one cell, unless a tab or quotes show that it has more.
func listValue(line string) (value string, ok bool) {
	value = strings.TrimSpace(strings.TrimPrefix(line, "\uFEFF"))
	if len(value) < 2 || value[0] != '"' || value[len(value)-1] != '"' {
		return value, !strings.Contains(value, "\t")
	}
	inner := value[1 : len(value)-1]
	return strings.ReplaceAll(inner, `""`, `"`), !strings.Contains(strings.ReplaceAll(inner, `""`, ""), `"`)
}
