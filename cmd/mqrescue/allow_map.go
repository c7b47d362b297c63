package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/internal/change"
)

// allowMapOptions let replay take its allowed hosts from the sheet that the archive was rewritten with.
type allowMapOptions struct{ maps mapOptions }

func (o *allowMapOptions) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&o.maps.mapFiles, "allow-map", nil, "like --allow for every new host in this CSV or .xlsx `file` (repeatable)")
	flags.StringSliceVar(&o.maps.columns, "map-columns", nil, "the `OLD,NEW` columns of an ambiguous --allow-map sheet")
	flags.StringVar(&o.maps.worksheet, "map-sheet", "", "the `name` of the --allow-map worksheet")
}

// addTo returns allow with the new hosts of the sheets added.
func (o *allowMapOptions) addTo(a *app, allow []string) ([]string, error) {
	if !o.maps.given() {
		if o.maps.columns != nil || o.maps.worksheet != "" {
			return nil, errors.New("--map-columns and --map-sheet describe an --allow-map, and none is given")
		}
		return allow, nil
	}
	rewriter, err := o.maps.rewriter(a)
	if err != nil {
		return nil, fmt.Errorf("--allow-map: %w", err)
	}
	hosts := change.NewHosts(rewriter.Rules())
	if len(hosts) == 0 {
		return nil, errors.New("--allow-map: no rule of the sheet names a new host; name the queue with --to")
	}
	return append(allow, hosts...), nil
}
