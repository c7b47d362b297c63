package mqrt

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestImpossibleModesAreRefused(t *testing.T) {
	const queue = `DIRECT=OS:app01\private$\orders`
	for _, test := range []struct {
		mode       Mode
		name, want string
	}{
		{Mode{Access: Peek, Outgoing: true}, queue, ""},
		{Mode{Access: Receive, Exclusive: true}, queue + ";JOURNAL", ""},
		{Mode{Access: Send}, queue, ""},
		{Mode{Access: Peek, Exclusive: true}, queue, "only for receiving"},
		{Mode{Access: Send, Exclusive: true}, queue, "only for receiving"},
		{Mode{Access: Send, Outgoing: true}, queue, "can only be read"},
		{Mode{Access: Send}, queue + ";journal", "a journal queue"},
		{Mode{Access: Send}, queue + ";poison", "a subqueue"},
		{Mode{Access: Send}, `DIRECT=OS:.\SYSTEM$;DEADXACT`, "a dead-letter queue"},
		{Mode{}, queue, "none of"},
	} {
		if err := test.mode.Check(test.name); (err == nil) != (test.want == "") || !strings.Contains(fmt.Sprint(err), test.want) {
			t.Errorf("%+v: %v", test, err)
		}
	}
}

func TestDeniedAccessNamesTheRight(t *testing.T) {
	for want, mode := range map[string]Mode{
		"Peek Message": {Access: Peek}, "Send Message": {Access: Send}, "Receive Message": {Access: Receive},
		"administrator rights": {Access: Peek, Outgoing: true},
	} {
		if err := mode.Explain("q", ErrAccessDenied); !errors.Is(err, ErrAccessDenied) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", want, err)
		}
	}
}

func TestOnlyOutrightRefusalsCountAsNotQueued(t *testing.T) {
	for err, want := range map[error]bool{ErrTransactionUsage: true, ErrServiceNotAvailable: false, Code(0xC00E0001): false, errors.New("?"): false} {
		if NotQueued(fmt.Errorf("send: %w", err)) != want {
			t.Errorf("%v: not %t", err, want)
		}
	}
}

func TestTimerRoundsUpAndStaysFinite(t *testing.T) {
	for d, want := range map[time.Duration]uint32{-time.Hour: 0, time.Millisecond: 1, time.Minute: 60, 1<<63 - 1: 0xFFFFFFFD} {
		if got := Timer(d); got != want {
			t.Errorf("%s: %d", d, got)
		}
	}
}
