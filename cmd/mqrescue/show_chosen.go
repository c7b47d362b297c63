package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mqrescue/mqrescue/internal/jms/selector"
	"github.com/mqrescue/mqrescue/internal/source/filter"
	"github.com/mqrescue/mqrescue/reports"
)

// chosenColumns are those of --columns or, without it, one for each extracted name.
type chosenColumns struct {
	columns []showColumn
	// names are the columns that reader fills in. reader is nil if there are none.
	names  []string
	reader *filter.Columns
	// doubtful are the unknown names, which are taken for JMS properties or bus headers.
	doubtful    []string
	extractions filter.Extractions
}

func chooseColumns(o showOptions) (c *chosenColumns, err error) {
	c = &chosenColumns{}
	definitions := slices.Clone(o.input.where.extractions)
	if c.extractions, err = filter.ParseExtractions(definitions); err != nil {
		return nil, err
	}
	wanted := o.columns
	if len(wanted) == 0 {
		wanted = c.extractions.Names()
	}
	own := slices.DeleteFunc(slices.Concat(showHeaderColumns(), showPropertyColumns()), func(c showColumn) bool { return c.Key == "" })
	for _, typed := range wanted {
		typed = strings.TrimSpace(typed)
		name := c.extractions.Resolve(typed)
		i := slices.IndexFunc(own, func(c showColumn) bool { return strings.EqualFold(c.Key, typed) })
		switch {
		case typed == "" || strings.Contains(typed, "="):
			return nil, errors.New("--columns takes names separated by commas, as in id,label; --extract NAME=PATH names a value in the body")
		case slices.ContainsFunc(c.columns, func(c showColumn) bool { return c.Key == typed }):
		case i >= 0 && !c.extractions.Has(name):
			c.add(typed, own[i].cell)
		default:
			if name == "" {
				c.doubtful, definitions = append(c.doubtful, typed), append(definitions, filter.PropertyExtraction(typed))
			}
			column := len(c.names)
			c.names = append(c.names, cmp.Or(name, typed))
			c.add(typed, func(m *shownMessage) reports.Cell { return valueCell(m.values[column]) })
		}
	}
	all, err := filter.ParseExtractions(definitions)
	if len(c.names) > 0 {
		c.reader = filter.NewColumns(c.names, all, time.Now())
	}
	return c, err
}

func (c *chosenColumns) add(name string, cell func(*shownMessage) reports.Cell) {
	c.columns = append(c.columns, showCell(name, name, cell))
}

// after adds the chosen columns to the usual ones. One with the same key gives way.
func (c *chosenColumns) after(usual []showColumn) []showColumn {
	return append(slices.DeleteFunc(usual, func(u showColumn) bool {
		return slices.ContainsFunc(c.columns, func(chosen showColumn) bool { return chosen.Key == u.Key })
	}), c.columns...)
}

// checkDoubtful refuses a name that none of the messages so far turned out to have.
func (c *chosenColumns) checkDoubtful() error {
	var own []string
	for _, column := range showHeaderColumns() {
		if column.Key != "" {
			own = append(own, column.Key)
		}
	}
	for _, name := range c.doubtful {
		if c.reader.Found(name) || filter.IsBrokerProperty(name) {
			continue
		}
		advice := "use " + strings.Join(own, ", ") + ", or a name that --where knows"
		if near := c.extractions.Suggest(name, own...); near != "" {
			advice = "did you mean " + near + "?"
		}
		return fmt.Errorf("--columns: %q is not a known name, and none of the first messages has such a JMS property or header; %s\n"+
			"hint: name a value in the body with --extract NAME=PATH, and a rare property with --extract NAME=header:PROPERTY", name, advice)
	}
	return nil
}

func (c *chosenColumns) hints() []string {
	if c.reader == nil {
		return nil
	}
	return c.reader.Hints()
}

func valueCell(v selector.Value) reports.Cell {
	switch texts := v.Texts(); {
	case v.Kind() == selector.Boolean:
		return reports.Bool(v.True())
	case v.Kind() == selector.Integer:
		return reports.Number(v.Int())
	case len(texts) == 1:
		return reports.Value(texts[0])
	case len(texts) > 1:
		return reports.List(texts)
	}
	return reports.Cell{}
}
