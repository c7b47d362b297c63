package main

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/mqrescue/mqrescue/internal/source/filter"
	"github.com/mqrescue/mqrescue/internal/source/totals"
	"github.com/mqrescue/mqrescue/internal/text/phrase"
	"github.com/mqrescue/mqrescue/reports"
)

// backlogParts say when the backlog began and ended, and what it was worth.
func (r analysis) backlogParts() []reports.Part {
	backlog, parts := r.Backlog, []reports.Part{reports.Heading("Backlog")}
	if r.Acknowledged > 0 {
		parts = append(parts, reports.Note(fmt.Sprintf("The backlog is what was not acknowledged. It leaves out %s that the capture shows to have arrived.",
			phrase.Count(r.Acknowledged, "message"))))
	}
	if unknown := r.fateUnknown(); unknown > 0 {
		parts = append(parts, reports.Note(fmt.Sprintf("The backlog may be smaller than is shown here. It includes %s of which the capture cannot tell whether they arrived.",
			phrase.Count(unknown, "message"))))
	}
	facts := reports.Facts{
		{Label: "Messages", Value: reports.Count(backlog.Messages)},
		{Label: "Began (first one sent)", Value: reports.Time(backlog.Oldest)},
		{Label: "Ended (last one sent)", Value: reports.Time(backlog.Newest)},
	}
	for i, name := range r.Summed {
		facts = append(facts, reports.Fact{Label: "Sum of " + name, Value: reports.Sum(backlog.Sums[i])})
	}
	parts = append(parts, facts, timeChart("Backlog over time", "", backlog, func(t totals.Total) float64 { return float64(t.Messages) }))
	return append(parts, r.sumCharts(" in the backlog", backlog)...)
}

// fateUnknown reads the last of an HTML report's own groupings.
func (r analysis) fateUnknown() int64 {
	for _, group := range r.Groupings[len(r.Groupings)-1].Groups {
		if group.Values[0] == filter.Unknown {
			return group.Messages
		}
	}
	return 0
}

func (r analysis) sumCharts(of string, series totals.Series) (charts []reports.Part) {
	for i, name := range r.Summed {
		charts = append(charts, timeChart("Sum of "+name+of+" over time", name, series, func(t totals.Total) float64 {
			sum, _ := strconv.ParseFloat(t.Sums[i], 64) // It is only drawn.
			return sum
		}))
	}
	return charts
}

func timeChart(title, quantity string, series totals.Series, amount func(totals.Total) float64) reports.Chart {
	chart := reports.Chart{Title: title, Quantity: quantity}
	for _, period := range series.Periods {
		chart.Points = append(chart.Points, reports.Point{Time: period.Oldest, Amount: amount(period)})
	}
	return chart
}

// charts draws the sums of all messages where they are not the backlog's, and
// the first field that any message has, which is the destination if there is one.
func (r analysis) charts() (charts []reports.Part) {
	if r.Acknowledged > 0 {
		charts = r.sumCharts(" in all messages", r.Sent)
	}
	distribution, field := reports.Chart{}, ""
	for _, group := range r.Addresses.Groups {
		field = cmp.Or(field, group.Values[0])
		if field == group.Values[0] {
			distribution.Bars = append(distribution.Bars, reports.Bar{Label: group.Values[1], Messages: group.Messages})
		}
	}
	distribution.Title = "Address distribution: " + field
	return append(charts, distribution)
}
