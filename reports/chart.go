package reports

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mqrescue/mqrescue/internal/text/phrase"
	"github.com/mqrescue/mqrescue/internal/text/safetext"
)

// Charts are laid out in SVG units, which the page scales to its width.
const (
	chartWidth = 960

	maxBars, barPitch, barHeight = 12, 40, 12
	barLabelLength               = 95

	plotLeft, plotRight, plotTop, plotBottom = 80, chartWidth - 50, 12, 232
	timelineHeight                           = plotBottom + 44
)

func (h *htmlMarkup) chart(c Chart) {
	bars := slices.DeleteFunc(slices.Clone(c.Bars), func(b Bar) bool { return b.Messages <= 0 })
	points := slices.DeleteFunc(slices.Clone(c.Points), func(p Point) bool {
		return p.Amount == 0 || math.IsInf(p.Amount, 0) || math.IsNaN(p.Amount) || p.Time.IsZero()
	})
	if len(bars)+len(points) > 0 && c.Title != "" {
		h.caption(c.Title)
	}
	if len(bars) > 0 {
		h.barChart(c.Title, bars)
	}
	if len(points) > 0 {
		h.timeChart(c, points)
	}
}

func (h *htmlMarkup) startFigure(title string, height int) {
	fmt.Fprintf(h.out, "<figure>\n<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"%s\">\n", chartWidth, height, escapeHTML(title))
}

func (h *htmlMarkup) barChart(title string, bars []Bar) {
	slices.SortStableFunc(bars, func(a, b Bar) int { return cmp.Compare(b.Messages, a.Messages) })
	var total, rest int64
	for i, b := range bars {
		total += b.Messages
		if i >= maxBars {
			rest += b.Messages
		}
	}
	if rest > 0 {
		bars = append(bars[:maxBars], Bar{"other (" + phrase.Number(len(bars)-maxBars) + " more)", rest})
	}
	longest := max(bars[0].Messages, rest)

	h.startFigure(title, len(bars)*barPitch)
	for i, b := range bars {
		y, class := i*barPitch+15, "fill"
		if i == maxBars {
			class = "rest"
		}
		fmt.Fprintf(h.out, `<text class="name" x="0" y="%d">%s</text>`, y, escapeHTML(shorten(b.Label, barLabelLength)))
		fmt.Fprintf(h.out, `<text x="%d" y="%d" text-anchor="end">%s (%s)</text>`,
			chartWidth, y, phrase.Number(b.Messages), escapeHTML(Share(b.Messages, total).forPeople()))
		fmt.Fprintf(h.out, `<rect class="track" y="%d" width="%d" height="%d"/>`, y+6, chartWidth, barHeight)
		fmt.Fprintf(h.out, "<rect class=\"%s\" y=\"%d\" width=\"%.1f\" height=\"%d\"/>\n",
			class, y+6, max(chartWidth*float64(b.Messages)/float64(longest), 2), barHeight)
	}
	h.out.WriteString("</svg>\n</figure>\n")
}

// shorten cuts text to about limit columns, ending it in an ellipsis.
func shorten(text string, limit int) string {
	text = safetext.Terminal(text)
	for i, r := range text {
		if limit -= width(string(r)); limit < 0 {
			return text[:i] + "…"
		}
	}
	return text
}

// timeAxis maps Unix seconds to positions.
type timeAxis struct{ start, end, step int64 }

func newTimeAxis(first, last time.Time) timeAxis {
	const minute, hour, day = 60, 3600, 86400
	span := max(last.Unix()-first.Unix(), 1)
	step := niceStep(span/day, 6) * day
	for _, s := range []int64{1, 5, 15, minute, 5 * minute, 15 * minute, 30 * minute, hour, 2 * hour, 3 * hour, 6 * hour, 12 * hour} {
		if span/s <= 7 {
			step = s
			break
		}
	}
	floor := func(t int64) int64 { return t - (t%step+step)%step }
	return timeAxis{start: floor(first.Unix() - 1), end: floor(last.Unix()) + step, step: step}
}

func (a timeAxis) x(unix int64) int {
	return plotLeft + int((plotRight-plotLeft)*float64(unix-a.start)/float64(a.end-a.start))
}

// niceStep returns the least of 1, 2, 5, 10, 20 and so on that covers span in at most steps.
func niceStep(span, steps int64) int64 {
	for scale := int64(1); ; scale *= 10 {
		for _, step := range []int64{scale, 2 * scale, 5 * scale} {
			if span/steps < step || span == steps*step {
				return step
			}
		}
	}
}

func (h *htmlMarkup) timeChart(c Chart, points []Point) {
	slices.SortFunc(points, func(a, b Point) int { return a.Time.Compare(b.Time) })
	var total, least, most float64
	for _, p := range points {
		total += p.Amount
		least, most = min(least, total), max(most, total)
	}
	const steps, largest = 5, 1e15
	axis := newTimeAxis(points[0].Time, points[len(points)-1].Time)
	unit := max(1, math.Pow(10, math.Ceil(math.Log10((most-least)/largest))))
	step := unit * float64(niceStep(int64(math.Ceil((most-least)/unit)), steps))
	floor, ceiling := math.Floor(least/step)*step, math.Ceil(most/step)*step
	y := func(n float64) float64 { return plotBottom - (plotBottom-plotTop)*(n-floor)/(ceiling-floor) }

	h.startFigure(c.Title, timelineHeight)
	for n := floor; n < ceiling+step/2; n += step {
		fmt.Fprintf(h.out, "<path class=\"grid\" d=\"M%d %.1fH%d\"/><text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">%s</text>\n",
			plotLeft, y(n), plotRight, plotLeft-8, y(n)+4, axisLabel(n))
	}
	h.timeTicks(axis)

	// Points that share a position are drawn as one step, which bounds the file's size.
	var curve strings.Builder
	var sum float64
	fmt.Fprintf(&curve, "M%d %.0f", plotLeft, y(0))
	for i, p := range points {
		sum += p.Amount
		if x := axis.x(p.Time.Unix()); i+1 == len(points) || axis.x(points[i+1].Time.Unix()) != x {
			fmt.Fprintf(&curve, "H%dV%.1f", x, y(sum))
		}
	}
	fmt.Fprintf(h.out, "<path class=\"area\" d=\"%[1]sH%[2]dV%.0[3]fZ\"/>\n<path class=\"curve\" d=\"%[1]sH%[2]d\"/>\n", curve.String(), plotRight, y(0))
	fmt.Fprintf(h.out, "</svg>\n<figcaption>Running total of %s, by time in UTC.</figcaption>\n</figure>\n",
		escapeHTML(cmp.Or(c.Quantity, phrase.Count(int64(total), "message"))))
}

// axisLabel shortens what the margin has no room for.
func axisLabel(n float64) string {
	switch size := math.Abs(n); {
	case size < 1e7:
		return phrase.Number(int64(n))
	case size < 1e12:
		return phrase.Decimal(strconv.FormatFloat(n/1e6, 'f', -1, 64)) + " M"
	}
	return strconv.FormatFloat(n, 'g', 3, 64)
}

// timeTicks labels the axis with times, and with the date wherever it changes.
func (h *htmlMarkup) timeTicks(axis timeAxis) {
	lastDate := ""
	for unix := axis.start; unix <= axis.end; unix += axis.step {
		t := time.Unix(unix, 0).UTC()
		var labels []string
		switch {
		case axis.step < 60:
			labels = append(labels, t.Format(time.TimeOnly))
		case axis.step < 86400:
			labels = append(labels, t.Format("15:04"))
		}
		if date := t.Format(time.DateOnly); date != lastDate {
			labels, lastDate = append(labels, date), date
		}
		fmt.Fprintf(h.out, `<path class="grid" d="M%d %dv5"/>`, axis.x(unix), plotBottom)
		for i, label := range labels {
			fmt.Fprintf(h.out, `<text x="%d" y="%d" text-anchor="middle">%s</text>`, axis.x(unix), plotBottom+20+16*i, label)
		}
		h.out.WriteByte('\n')
	}
}
