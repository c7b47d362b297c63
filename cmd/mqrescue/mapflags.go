package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/internal/addrmap"
	"github.com/mqrescue/mqrescue/internal/addrmap/addrfield"
	"github.com/mqrescue/mqrescue/internal/text/option"
	"github.com/mqrescue/mqrescue/internal/text/textfile"
	"github.com/mqrescue/mqrescue/replay/rewrite"
)

// mapOptions are the flags of a command that maps addresses.
type mapOptions struct {
	maps, mapFiles, fields   []string
	columns                  []string
	worksheet                string
	returnToSource           bool
	set, replace, renameType []string

	// sheets holds the map files, once rewriter has read them.
	sheets []rewrite.Sheet
}

func (o *mapOptions) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&o.maps, "map", nil, "map a host, a CIDR block or a whole queue, as `OLD=NEW` (repeatable)")
	flags.StringArrayVar(&o.mapFiles, "map-file", nil, "read rules from a CSV or .xlsx `file` (repeatable)")
	flags.StringSliceVar(&o.columns, "map-columns", nil, "the `OLD,NEW` columns of an ambiguous sheet, by header, letter or number")
	flags.StringVar(&o.worksheet, "map-sheet", "", "the `name` of the worksheet, if several could hold the map")
	flags.BoolVar(&o.returnToSource, "return-to-source", false, "address each NServiceBus or Rebus error message to the queue in which it failed")
	flags.StringSliceVar(&o.fields, "fields", nil,
		"change only this `LIST` of "+strings.Join(addrfield.All(), ", ")+" (default all)")
}

// registerRepairs adds the flags that change values.
func (o *mapOptions) registerRepairs(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&o.set, "set", nil, "give every value at a path a new text, as `PATH=VALUE` (repeatable)")
	flags.StringArrayVar(&o.replace, "replace", nil, "replace a part of every value at a path, as `PATH=OLD=NEW` (repeatable)")
	flags.StringArrayVar(&o.renameType, "rename-type", nil, "rename a .NET type, namespace or assembly, as `OLD=NEW` (repeatable)")
}

func (o *mapOptions) given() bool {
	return len(o.maps)+len(o.mapFiles)+len(o.set)+len(o.replace)+len(o.renameType) > 0 || o.returnToSource
}

// args returns the flags as they would be typed again.
func (o *mapOptions) args() []string {
	var args []string
	add := func(flag string, values ...string) {
		for _, value := range values {
			if value != "" {
				args = append(args, flag, value)
			}
		}
	}
	add("--map", o.maps...)
	add("--map-file", o.mapFiles...)
	add("--map-columns", strings.Join(o.columns, ","))
	add("--map-sheet", o.worksheet)
	add("--fields", strings.Join(o.fields, ","))
	add("--set", o.set...)
	add("--replace", o.replace...)
	add("--rename-type", o.renameType...)
	if o.returnToSource {
		args = append(args, "--return-to-source")
	}
	return args
}

// rewriter reads and checks every rule.
func (o *mapOptions) rewriter(a *app) (*rewrite.Rewriter, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	var rules []rewrite.Rule
	for _, text := range o.maps {
		rule, err := addrmap.ParseRule(text)
		if err != nil {
			return nil, fmt.Errorf("--map %w", err)
		}
		rule.Place = "--map " + rule.Place
		rules = append(rules, rewrite.Rule(rule))
	}
	o.sheets = nil
	for _, path := range o.mapFiles {
		sheet, err := o.readSheet(a, path)
		if err != nil {
			return nil, err
		}
		o.sheets = append(o.sheets, sheet)
	}
	return rewrite.New(rules, rewrite.Options{
		Fields: o.fields, Sheets: o.sheets, ReturnToSource: o.returnToSource, Set: o.set, Replace: o.replace, RenameType: o.renameType,
	})
}

func (o *mapOptions) check() error {
	switch {
	case !o.given():
		return errors.New("say what to change, as in --map 192.0.2.1=198.51.100.1, --map-file moves.csv, --set Currency=EUR or --return-to-source")
	case o.fields != nil && len(o.fields) == 0:
		return errors.New("--fields is empty; name some fields, as in --fields destination,via,to, or all")
	case len(o.mapFiles) == 0 && (o.columns != nil || o.worksheet != ""):
		return errors.New("--map-columns and --map-sheet describe a --map-file, and none is given")
	case o.columns != nil && (len(o.columns) != 2 || slices.Contains(o.columns, "") || strings.EqualFold(o.columns[0], o.columns[1])):
		return errors.New("--map-columns takes the old and the new column, as in --map-columns 'Old IP,New IP' or --map-columns B,C")
	}
	return nil
}

func (o *mapOptions) readSheet(a *app, path string) (rewrite.Sheet, error) {
	source := a.stdin
	if path != "-" {
		file, err := textfile.Open(path)
		if err != nil {
			return rewrite.Sheet{}, fmt.Errorf("cannot read the map: %w", err)
		}
		defer file.Close()
		source = file
	}
	options := rewrite.SheetOptions{Worksheet: o.worksheet}
	if o.columns != nil {
		options.Columns = [2]string{strings.TrimSpace(o.columns[0]), strings.TrimSpace(o.columns[1])}
	}
	sheet, err := rewrite.ReadSheet(path, source, options)
	if err != nil {
		flags := map[option.Name]string{"Columns": "--map-columns", "Worksheet": "--map-sheet"}
		return sheet, errors.New(option.Spell(err, func(name option.Name) string { return flags[name] }))
	}
	return sheet, nil
}
