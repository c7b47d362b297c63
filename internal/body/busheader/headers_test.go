package busheader

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/mqrescue/mqrescue/internal/text/utf7"
)

const version2Label = "<CorrId>c</CorrId><WinIdName></WinIdName><FailedQ>orders@old</FailedQ><OriginalId>1</OriginalId>"

func TestHeaders(t *testing.T) {
	for _, c := range []struct{ label, body, extension, want string }{
		{extension: nServiceBusHeaders(
			"NServiceBus.EnclosedMessageTypes", "Shop.Box`1[[Shop.Order, Shop]], Shop, Version=1;Shop.IBase, Shop",
			"NServiceBus.ExceptionInfo.ExceptionType", "System.Exception", "NServiceBus.FailedQ", "r&amp;d@a",
			"NServiceBus.ExceptionInfo.StackTrace", strings.Repeat("&lt;", 2*maxValueLength)),
			want: "NServiceBus 4 Shop.Box`1[[Shop.Order, Shop]]|System.Exception|r&d@a"},
		{label: version2Label, body: "<Messages/>", want: "NServiceBus 4 ||orders@old"},
		{extension: `{"rbs2-msg-type":"Shop.Pay, Shop","rbs2-source-queue":"pay@b","n":1,"rbs2-error-details":` +
			`"System.AggregateException: 5 unhandled exceptions (x)\r\n ---> System.Data.SqlClient.SqlException (0x80131904): x"}`,
			want: "Rebus 4 Shop.Pay|System.Data.SqlClient.SqlException|pay@b"},
		{extension: string(utf7.AppendEncoded(nil, []byte(`{"rebus-source-queue":"q@c","rebus-error-message":"1/2/2013 10:00:\r\nShop.NoStockException: x"}`))),
			want: "Rebus 2 |Shop.NoStockException|q@c"},
		{extension: massTransitExtension, body: `{"messageType":["urn:message:Shop:Ship"],"headers":{"a":"b"},"message":{"x":1},"retryCount":0}`,
			want: "MassTransit 4 Shop.Ship||"},
		{body: `<envelope><headers><a>b</a></headers><sourceAddress>msmq://h/q</sourceAddress><message><x>1</x></message>` +
			`<messageType>urn:message:Shop:Ship</messageType></envelope>`, want: "MassTransit 3 Shop.Ship||"},
		{label: "<b>x</b>", body: `{"message":1,"a":"b"}`, extension: `{"a":"b"}`, want: " 0 ||"},
	} {
		h, err := new(Finder).Headers(c.label, []byte(c.body), []byte(c.extension))
		if got := fmt.Sprintf("%s %d %s|%s|%s", h.Bus, len(h.All), h.MessageType(), h.Exception(), h.FailedQueue()); got != c.want || err != nil {
			t.Errorf("got %s, %v; want %s", got, err, c.want)
		}
	}
}

func TestSpliceLabel(t *testing.T) {
	if got, err := SpliceLabel(version2Label, moveOldTo("new")); err != nil || got != strings.Replace(version2Label, "@old", "@new", 1) {
		t.Errorf("%s, %v", got, err)
	}
	if got, err := SpliceLabel(version2Label, moveOldTo(strings.Repeat("n", 200))); !errors.Is(err, errLabelTooLong) || got != version2Label {
		t.Errorf("%s, %v", got, err)
	}
}

func TestForRetry(t *testing.T) {
	extension := []byte(nServiceBusHeaders("NServiceBus.MessageId", "1", "NServiceBus.FailedQ", "q@h", "NServiceBus.Retries.Timestamp", "t",
		"NServiceBus.ExceptionInfo.Data.x", "y", "NServiceBus.FLRetries", "5", "NServiceBus.TimeOfFailure", "t") + "\x00")
	h, _ := new(Finder).Headers(version2Label, nil, extension)
	label, extension := h.ForRetry(version2Label, extension)
	if label != "<CorrId>c</CorrId><WinIdName></WinIdName><OriginalId>1</OriginalId>" ||
		string(extension) != nServiceBusHeaders("NServiceBus.MessageId", "1", "NServiceBus.FLRetries", "5")+"\x00" {
		t.Errorf("%s\n%s", label, extension)
	}
}

func FuzzHeaders(f *testing.F) {
	for _, c := range cases {
		f.Add(version2Label, withHost(c.body, "old"), withHost(c.extension, "old"))
	}
	f.Fuzz(func(t *testing.T, label string, body, extension []byte) {
		h, err := new(Finder).Headers(label, body, extension)
		_, _ = h.MessageType(), h.Exception()
		if err != nil {
			return
		}
		label, extension = h.ForRetry(label, extension)
		if _, err := new(Finder).Headers(label, body, extension); err != nil {
			t.Errorf("the headers for a retry cannot be read: %v", err)
		}
	})
}
