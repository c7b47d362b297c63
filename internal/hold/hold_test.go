package hold

import (
	"slices"
	"strings"
	"testing"
)

func TestEachHoldNamesTheOneFlagThatReleasesIt(t *testing.T) {
	for i := range table {
		h := Set(1 << i)
		releasing := slices.DeleteFunc(Flags(), func(f Flag) bool { return !f.Releases.Has(h) })
		if len(releasing) != 1 || !strings.Contains(h.Text(), "--"+releasing[0].Name) {
			t.Errorf("%s: %v: %s", h.Code(), releasing, h.Text())
		}
		if released, err := Parse(h.Words()); err != nil || !released.Has(h) || released&AllowHarmful != h&AllowHarmful {
			t.Errorf("%q releases %q, %v", h.Words(), released.Codes(), err)
		}
	}
	if got := strings.Join((Renew | Poison | NoSender).Args(), " "); got != "--renew --allow-harmful=poison,no-sender" {
		t.Error(got)
	}
	if LittleLife.Code() != "little-life" {
		t.Error("the table is out of step with the bits")
	}
}

func TestUnknownDecisionsAreRefused(t *testing.T) {
	for word, want := range map[string]string{"resend": "not a decision", "allow-harmful=poisons": "choose from poison", "allow-harmful=expired": "--renew"} {
		if _, err := Parse([]string{word}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", word, err)
		}
	}
}
