package reports

import (
	"strings"
	"testing"
)

func TestAFindingListsItsItemsBeneathIt(t *testing.T) {
	doc := &Document{}
	doc.Add(Findings{{Code: "expired", Messages: 3, Text: "Skipped.\n- one\n- <two"}})
	for format, want := range map[Format]string{
		FormatText:     "Skipped.\n  - one\n  - <two\n",
		FormatMarkdown: "Skipped.\n  - one\n  - ",
		FormatJira:     "Skipped.\n** one\n** ",
		FormatHTML:     "Skipped.<br>&bull; one<br>&bull; &lt;two</li>",
	} {
		var out strings.Builder
		if err := doc.Write(&out, Options{Format: format}); err != nil || !strings.Contains(out.String(), want) {
			t.Errorf("%v: %v\n%s", format, err, out.String())
		}
	}
}
