package busheader

import (
	"bytes"
	"testing"
	"time"
)

func lifetimeExtension(sent, lifetime string) []byte {
	return []byte("<ArrayOfHeaderInfo>\n <HeaderInfo><Key>NServiceBus.TimeSent</Key><Value>" + sent + "</Value></HeaderInfo>" +
		"\n <HeaderInfo><Key>NServiceBus.TimeToBeReceived</Key><Value>" + lifetime + "</Value></HeaderInfo>\n</ArrayOfHeaderInfo>")
}

func TestExpiryIsTimeSentPlusLifetime(t *testing.T) {
	const sent = "2024-03-01 10:00:00:250000 Z"
	for _, c := range [][3]string{
		{sent, "01:00:00", "2024-03-01T11:00:00.25Z"},
		{sent, "2.00:00:30.5000000", "2024-03-03T10:00:30.75Z"},
		{sent, "10675199.02:48:05.4775807", ""},
		{sent, "soon", ""},
		{"yesterday", "01:00:00", ""},
	} {
		want, _ := time.Parse(time.RFC3339, c[2])
		if got := Expiry(lifetimeExtension(c[0], c[1])); !got.Equal(want) {
			t.Errorf("%s + %s: got %v, want %v", c[0], c[1], got, want)
		}
	}
	renewed := WithoutExpiry(lifetimeExtension(sent, "01:00:00"))
	if !Expiry(renewed).IsZero() || !bytes.HasSuffix(renewed, []byte(sent+"</Value></HeaderInfo>\n</ArrayOfHeaderInfo>")) {
		t.Errorf("renewed: %s", renewed)
	}
}

func FuzzExpiry(f *testing.F) {
	f.Add(lifetimeExtension("2024-03-01 10:00:00:250000 Z", "1.01:00:00"))
	f.Fuzz(func(t *testing.T, extension []byte) {
		if renewed := WithoutExpiry(extension); !Expiry(renewed).IsZero() {
			t.Errorf("%q still expires", renewed)
		}
	})
}
