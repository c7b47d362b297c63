package filter

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/mqrescue/mqrescue/internal/jms/selector"
	"github.com/mqrescue/mqrescue/internal/source/valuelist"
	"github.com/mqrescue/mqrescue/internal/text/option"
	"github.com/mqrescue/mqrescue/internal/text/safetext"
	"github.com/mqrescue/mqrescue/internal/text/textfile"
)

const (
	whereOption   = option.Name("Where")
	extractOption = option.Name("Extract")
	sinceOption   = option.Name("Since")
	untilOption   = option.Name("Until")
)

func newDialect(e Extractions, now time.Time) selector.Dialect {
	// A list is read once, since it may be a pipe.
	lists := map[string][]string{}
	return selector.Dialect{
		IsUntyped: e.Has,
		IsName: func(text string) bool {
			_, known := lookUp(text)
			return known
		},
		TimeReader: func(name string) func(string) (int64, bool, error) {
			if e.Has(name) {
				return nil
			}
			return timeReader(name, now)
		},
		ReadList: func(path string) (_ []string, err error) {
			if lists[path] == nil {
				lists[path], err = valuelist.ForSelector(path)
			}
			return lists[path], err
		},
	}
}

// parseSelectors joins several with AND: letting the last one win would select more than was asked for.
// It returns nil if all are empty.
func parseSelectors(texts []string, dialect selector.Dialect) (s *selector.Selector, err error) {
	var parts []string
	for _, text := range texts {
		path, isFile := strings.CutPrefix(text, "@")
		if isFile {
			if text, err = readSelectorFile(path); err != nil {
				return nil, option.Errorf("%s: %w", whereOption, err)
			}
		}
		if strings.TrimSpace(text) == "" {
			continue
		}
		if s, err = parseSelector(dialect, text); err != nil && isFile {
			return nil, fmt.Errorf("%s, %w", safetext.Terminal(path), err)
		} else if err != nil {
			return nil, option.Errorf("%s, %w", whereOption, err)
		}
		parts = append(parts, text)
	}
	if len(parts) > 1 {
		return parseSelector(dialect, "("+strings.Join(parts, ") AND (")+")")
	}
	return s, nil
}

func readSelectorFile(path string) (string, error) {
	file, err := textfile.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(textfile.NewReader(file), selector.MaxLength+1))
	if err == nil && strings.TrimSpace(string(text)) == "" {
		err = fmt.Errorf("%s is empty, which would select every message; write a selector in it", safetext.Terminal(path))
	}
	return string(text), err
}

func parseSelector(dialect selector.Dialect, text string) (*selector.Selector, error) {
	s, err := dialect.Parse(text)
	if fault, ok := errors.AsType[*selector.Error](err); ok {
		excerpt, caret := fault.Excerpt()
		return nil, fmt.Errorf("%s\n  %s\n  %s\nhint: %s", safetext.Terminal(fault.Error()), excerpt, caret, safetext.Terminal(fault.Fix))
	}
	return s, err
}
