package finding

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/text/phrase"
)

// maxQueues are listed beneath a finding.
const maxQueues = 20

// ByQueue adds up equal findings about different queues. The zero value is ready.
type ByQueue struct {
	findings []dump.Finding
	// queues counts each finding's messages by their queue.
	queues map[string]map[string]int
}

// Add counts a finding's messages for a queue.
func (b *ByQueue) Add(f dump.Finding, queue string) {
	if b.queues == nil {
		b.queues = map[string]map[string]int{}
	}
	if b.queues[f.Text] == nil {
		b.queues[f.Text] = map[string]int{}
		b.findings = append(b.findings, dump.Finding{Code: f.Code, Text: f.Text})
	}
	b.queues[f.Text][queue] += f.Messages
}

// Findings returns each finding once, the largest first. If listed is set, its queues follow its text, one to a line.
func (b *ByQueue) Findings(listed bool) []dump.Finding {
	findings := slices.Clone(b.findings)
	for i := range findings {
		f := &findings[i]
		queues := b.queues[f.Text]
		for _, messages := range queues {
			f.Messages += messages
		}
		if listed {
			f.Text += list(queues)
		}
	}
	slices.SortStableFunc(findings, func(a, b dump.Finding) int { return cmp.Compare(b.Messages, a.Messages) })
	return findings
}

func list(queues map[string]int) string {
	names := slices.SortedFunc(maps.Keys(queues), func(a, b string) int { return cmp.Or(cmp.Compare(queues[b], queues[a]), cmp.Compare(a, b)) })
	var text strings.Builder
	for _, name := range names[:min(len(names), maxQueues)] {
		text.WriteString("\n- " + name + ": " + phrase.Count(queues[name], "message"))
	}
	if len(names) > maxQueues {
		text.WriteString("\n- and " + phrase.Count(len(names)-maxQueues, "more queue"))
	}
	return text.String()
}
