package charset

import (
	"strings"
	"testing"
)

func TestCodePagesUnderTheNamesOfDotNetAndJava(t *testing.T) {
	for _, c := range []struct{ name, stored, text string }{
		{"Cp1252", "K\xf6ln", "Köln"}, {"ISO8859_2", "\xa3\xf3d\xbc", "Łódź"}, {"cp932", "\x8e\x52\x93\x63", "山田"},
		{"EUC_JP", "\xbb\xb3\xc5\xc4", "山田"}, {"ibm857", "\x9ei\x9fli", "Şişli"}, {"ibm775", "R\x8cga", "Rīga"},
		{"IBM273", "\xd4\xd0\x93\x93\x85\x99", "Müller"}, {"IBM01141", "\x9f", "€"}, {"Cp037", "\xc1", "A"}, {"x-mac-ce", "\xfc", "Ł"},
	} {
		page := CodePage(c.name)
		if page == nil {
			t.Errorf("%s is unknown", c.name)
			continue
		}
		// A long text crosses the buffers of the conversion.
		stored, text := strings.Repeat(c.stored, 999), strings.Repeat(c.text, 999)
		if got, err := page.NewDecoder().String(stored); got != text {
			t.Errorf("%s: got %.20q, %v", c.name, got, err)
		}
		if got, err := page.NewEncoder().String(text); got != stored {
			t.Errorf("%s: got back %.20q, %v", c.name, got, err)
		}
	}
	if _, err := CodePage("ibm857").NewEncoder().String("山"); err == nil || CodePage("cp1") != nil || CodePage("utf-16") != nil {
		t.Error("something unknown was accepted")
	}
}
