package ticket

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/internal/addrmap"
	"github.com/mqrescue/mqrescue/internal/change"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
	"github.com/mqrescue/mqrescue/internal/text/option"
	"github.com/mqrescue/mqrescue/replay/rewrite"
)

// sheetRow is what a ticket may repeat of a rule's row. The other columns stay private, as they can hold passwords.
type sheetRow struct {
	wave  string
	cells []string
}

// sheetRows finds the row that a destination belongs to. It is safe for concurrent use.
type sheetRows struct {
	matcher *addrmap.Map
	// byPlace has the row of each rule, and byNewHost the first row that sends to each host.
	byPlace, byNewHost map[string]sheetRow
	// waves has the first spelling of each wave, under its lower case.
	waves map[string]string
}

func readSheetRows(o Options) (*sheetRows, error) {
	s := &sheetRows{byPlace: map[string]sheetRow{}, byNewHost: map[string]sheetRow{}, waves: map[string]string{}}
	var headers []string
	for _, sheet := range o.Sheets {
		if len(sheet.Others) == 0 {
			continue
		}
		headers = append(headers, sheet.Others[0]...)
		for i, rule := range sheet.Rules {
			row := sheetRow{wave: s.spellWave(sheet.Cell(i, cmp.Or(o.WaveColumn, change.WaveColumn)))}
			for _, header := range o.SheetColumns {
				row.cells = append(row.cells, sheet.Cell(i, header))
			}
			s.byPlace[rule.Place] = row
			for _, host := range change.NewHosts(sheet.Rules[i : i+1]) {
				if _, seen := s.byNewHost[address.HostKey(host)]; !seen {
					s.byNewHost[address.HostKey(host)] = row
				}
			}
		}
	}
	if err := checkHeaders(o, headers); err != nil || len(s.byPlace) == 0 {
		return s, err
	}
	var rules []addrmap.Rule
	for _, rule := range o.Rewriter.Rules() {
		rules = append(rules, addrmap.Rule(rule))
	}
	var err error
	s.matcher, err = addrmap.New(rules)
	return s, err
}

func (s *sheetRows) spellWave(cell string) string {
	if lower := strings.ToLower(cell); cell != "" && s.waves[lower] == "" {
		s.waves[lower] = cell
	}
	return s.waves[strings.ToLower(cell)]
}

func checkHeaders(o Options, headers []string) error {
	for i, header := range append([]string{o.WaveColumn}, o.SheetColumns...) {
		name := option.Name("SheetColumns")
		if i == 0 {
			name = "WaveColumn"
		}
		switch {
		case header == "" || slices.ContainsFunc(o.Sheets, func(s rewrite.Sheet) bool { return s.HasColumn(header) }):
		case len(headers) == 0:
			return option.Errorf("%s %s: no map file has a header row with columns beside the old and the new address", name, address.Quote(header))
		default:
			return option.Errorf("%s %s: the sheet has no such column; beside the addresses it has %s", name, address.Quote(header), address.Quote(strings.Join(headers, ", ")))
		}
	}
	return nil
}

// of returns the row that maps a destination. One that is on a new host already goes with that host's row.
func (s *sheetRows) of(destination string) sheetRow {
	if s.matcher == nil {
		return sheetRow{}
	}
	for _, i := range s.matcher.Apply(destination).Rules {
		return s.byPlace[s.matcher.Rules()[i].Place]
	}
	return s.byNewHost[address.HostKey(address.HostOf(destination))]
}

// asPlan returns a plan that has the sheets' waves and nothing else.
func (s *sheetRows) asPlan() *change.Plan {
	var p change.Plan
	for _, wave := range s.waves {
		p.Groups = append(p.Groups, change.Group{Course: change.Course{Wave: wave}})
	}
	return &p
}
