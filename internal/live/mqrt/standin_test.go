//go:build windows && wine

package mqrt

import (
	"bytes"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

// These tests run under Wine against the stand-in in testdata/standin, which ends the process if a rule is broken.

const stuck = `DIRECT=TCP:192.0.2.1\private$\orders`

func standIn(t *testing.T) Service {
	t.Setenv("MQRT_STANDIN", filepath.Join(os.TempDir(), rand.Text()))
	// Constant collection shows up any buffer that is not pinned.
	before := debug.SetGCPercent(1)
	t.Cleanup(func() { debug.SetGCPercent(before) })
	return must(Load())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T, s Service, name string, mode Mode) Queue {
	q := must(s.Open(name, mode))
	t.Cleanup(func() { _ = q.Close() })
	return q
}

func TestEveryBufferGrows(t *testing.T) {
	for _, version := range []string{"", "msmq3", "terse", "odd"} {
		t.Run(version, func(t *testing.T) {
			s := standIn(t)
			t.Setenv("MQRT_STANDIN_MODE", version)
			large := &Message{
				Label: strings.Repeat("é", MaxLabel-2) + "🙂", CorrelationID: ID{1, 19: 2},
				Body: bytes.Repeat([]byte(rand.Text()), 161_000), Extension: bytes.Repeat([]byte{7}, 5000),
				BodyType: 0x80000001, AppSpecific: 42, Priority: 6, Delivery: DeliveryRecoverable,
				Acknowledge: AckFullReachQueue, Journal: JournalDeadLetter, SenderIDType: SenderSID,
				TimeToReachQueue: 60, TimeToBeReceived: 120, AuthLevel: AuthAlways, HashAlg: HashSHA256,
				RespQueue: stuck + strings.Repeat("r", 300), AdminQueue: stuck + strings.Repeat("a", 400),
			}
			sender, reader := open(t, s, stuck, Mode{Access: Send}), open(t, s, stuck, Mode{Access: Peek, Outgoing: true})
			sent := []*Message{large, NewMessage()}
			for _, m := range sent {
				m.ID = must(sender.Send(m, false))
			}
			first := must(reader.First())
			for i, id := range []uint64{first, must(reader.Next(first))} {
				got, want := must(reader.Peek(id)), sent[i]
				want.LookupID, want.DestQueue, want.Version, want.SourceMachine = id, stuck, 0x10, [16]byte(want.ID[:16])
				want.SentTime, want.ArrivedTime = got.SentTime, got.ArrivedTime
				if want == large {
					elapsed := min(want.TimeToReachQueue-got.TimeToReachQueue, 30)
					want.TimeToReachQueue, want.TimeToBeReceived = want.TimeToReachQueue-elapsed, min(want.TimeToBeReceived, max(got.TimeToBeReceived, 90))
					want.SenderID, want.Signature, want.SenderCert, want.AuthLevel = got.SenderID[:28], got.Signature[:128], got.SenderCert[:700], 0
				}
				if version != "" {
					want.Withheld = []uint32{propAbortCount, propMoveCount, propDeadLetterQueue}
				}
				if version == "odd" {
					want.Withheld = slices.Insert(want.Withheld, 2, propRespFormatName)
				}
				if !reflect.DeepEqual(got, want) || got.SentTime == 0 || got.ID == (ID{}) {
					got.Body, got.Extension = nil, nil
					t.Errorf("message %d came back as %+v", i, got)
				}
			}
			if status := must(s.Status(stuck)); status.Messages != 2 || int(status.Bytes) != len(large.Body) {
				t.Errorf("status %+v", status)
			}
		})
	}
}

func TestALabelThatIsNotValidUTF16IsKept(t *testing.T) {
	s := standIn(t)
	must(open(t, s, stuck, Mode{Access: Send}).Send(&Message{Label: "a\xed\xa0\xbd", TimeToReachQueue: Infinite}, false))
	q := open(t, s, stuck, Mode{Access: Peek, Outgoing: true})
	if got := must(q.Peek(must(q.First()))).RawLabel; string(got) != "a\x00\x3d\xd8" {
		t.Errorf("got % x", got)
	}
}

func TestManagement(t *testing.T) {
	s := standIn(t)
	name := must(s.Create(`.\private$\bücher`, "label", true))
	sender := open(t, s, name, Mode{Access: Send})
	if _, err := sender.Send(NewMessage(), false); !errors.Is(err, ErrTransactionUsage) {
		t.Errorf("a plain send to a transactional queue: %v", err)
	}
	must(sender.Send(NewMessage(), true))
	must(open(t, s, stuck, Mode{Access: Send}).Send(NewMessage(), false))

	machine := must(s.Machine())
	if !slices.Equal(machine.Active, []string{name, stuck}) || !slices.Equal(machine.Private, []string{machine.Name + `\private$\bücher`}) {
		t.Errorf("machine %+v", machine)
	}
	if status := must(s.Status(must(s.FormatName(machine.Private[0])))); status.Outgoing || status.Transactional != "YES" || status.Messages != 1 {
		t.Errorf("local %+v", status)
	}
	if status := must(s.Status(stuck)); !status.Outgoing || status.State != StateWaiting || !slices.Equal(status.NextHops, []string{"IP=192.0.2.1"}) {
		t.Errorf("outgoing %+v", status)
	}
	if got := s.LastFailure(stuck); got != "no connection could be made" {
		t.Errorf("last failure %q", got)
	}
	if err := s.Pause(stuck); err != nil || must(s.Status(stuck)).State != StatePaused {
		t.Errorf("pause: %v", err)
	}
	if err := s.Delete(name); err != nil || len(must(s.Machine()).Private) != 0 {
		t.Errorf("delete: %v", err)
	}
}

func TestExclusiveReceiveAndRemove(t *testing.T) {
	s := standIn(t)
	must(open(t, s, stuck, Mode{Access: Send}).Send(NewMessage(), false))
	q := open(t, s, stuck, Mode{Access: Receive, Outgoing: true, Exclusive: true})
	if _, err := s.Open(stuck, Mode{Access: Receive, Outgoing: true}); !errors.Is(err, ErrSharingViolation) {
		t.Errorf("a second receiver: %v", err)
	}
	id := must(q.First())
	if err := q.Remove(id); err != nil || !IsGone(q.Has(id)) || !IsGone(q.Remove(id)) {
		t.Errorf("remove: %v", err)
	}
}

func TestStoppedService(t *testing.T) {
	if _, err := must(Load()).Machine(); !errors.Is(err, ErrServiceNotAvailable) || !strings.Contains(err.Error(), "Start-Service") {
		t.Errorf("got %v", err)
	}
}

func TestAClusterNodeIsNeverToldToStartItsOwnService(t *testing.T) {
	const roles = `SOFTWARE\Microsoft\MSMQ\Clustered QMs`
	advises := func(want string) {
		t.Helper()
		_, err := must(Load()).Machine()
		if !errors.Is(err, ErrServiceNotAvailable) || !IsRoleUnreached(err) || strings.Contains(err.Error(), "Start-Service") || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v", err)
		}
	}
	t.Setenv(RoleVariable, "ORDERSMQ")
	advises(`"ORDERSMQ"`)

	// Other packages' tests share Wine's registry, so this process gets a HKEY_LOCAL_MACHINE of its own.
	private, _, err := registry.CreateKey(registry.CURRENT_USER, `Software\mqrescue-test-`+rand.Text(), registry.ALL_ACCESS)
	if err != nil {
		t.Fatal(err)
	}
	override := windows.NewLazySystemDLL("advapi32.dll").NewProc("RegOverridePredefKey")
	_, _, _ = override.Call(uintptr(registry.LOCAL_MACHINE), uintptr(private))
	t.Cleanup(func() { _, _, _ = override.Call(uintptr(registry.LOCAL_MACHINE), 0) })
	if _, _, err := registry.CreateKey(private, roles, registry.ALL_ACCESS); err != nil {
		t.Fatal(err)
	}
	names, _, err := registry.CreateKey(private, `System\CurrentControlSet\Control\ComputerName\ActiveComputerName`, registry.ALL_ACCESS)
	if err != nil || names.SetStringValue("ComputerName", "NODE1") != nil {
		t.Fatal("the computer has no name: ", err)
	}
	t.Setenv(RoleVariable, "")
	advises(HowToReachRole)

	s := standIn(t)
	if !must(s.Machine()).NodeOfCluster {
		t.Error("the node's own service is not marked")
	}
	if t.Setenv(RoleVariable, "ORDERSMQ"); must(s.Machine()).NodeOfCluster {
		t.Error("the role's service is marked as the node's")
	}
}

func TestSendingWithACustomDeadLetterQueueOrWithoutACertificate(t *testing.T) {
	s, m := standIn(t), NewMessage()
	m.Journal, m.DeadLetterQueue, m.AuthLevel = JournalDeadLetter, `.\private$\dead`, AuthAlways
	sender, q := open(t, s, stuck, Mode{Access: Send}), open(t, s, stuck, Mode{Access: Peek, Outgoing: true})
	must(sender.Send(m, true))
	if got := must(q.Peek(must(q.First()))); got.DeadLetterQueue != m.DeadLetterQueue || got.Journal != JournalDeadLetter {
		t.Errorf("got %+v", got)
	}
	t.Setenv("MQRT_STANDIN_MODE", "nocert")
	if _, err := sender.Send(m, true); !codeOf(err).aboutSigning() || !NotQueued(err) {
		t.Errorf("without a certificate: %v", err)
	}
}

func TestAnIgnoredBodyDoesNotPassForAnEmptyOne(t *testing.T) {
	s := standIn(t)
	must(open(t, s, stuck, Mode{Access: Send}).Send(&Message{Body: []byte("body"), TimeToReachQueue: Infinite}, false))
	t.Setenv("MQRT_STANDIN_MODE", "nobody")
	q := open(t, s, stuck, Mode{Access: Peek, Outgoing: true})
	if m, err := q.Peek(must(q.First())); err == nil || !strings.Contains(err.Error(), "withheld") {
		t.Errorf("got %+v, %v", m, err)
	}
}

func TestOddAnswersToManagementCalls(t *testing.T) {
	s := standIn(t)
	t.Setenv("MQRT_STANDIN_MODE", "odd")
	if _, err := s.Status(stuck); !errors.Is(err, ErrQueueNotActive) || !errors.Is(s.Resume(stuck), ErrQueueNotActive) {
		t.Errorf("an absent outgoing queue: %v", err)
	}
	name := must(s.Create(`.\private$\orders`, "", false))
	must(open(t, s, name, Mode{Access: Send}).Send(NewMessage(), false))
	if status, err := s.Status(name); err != nil || status.Messages != 1 {
		t.Errorf("a local queue: %+v, %v", status, err)
	}
}

func TestOnlyACommittedTransactionIsQueued(t *testing.T) {
	s := standIn(t)
	sender, reader := open(t, s, stuck, Mode{Access: Send}), open(t, s, stuck, Mode{Access: Peek, Outgoing: true})
	aborted := must(sender.Begin())
	must(aborted.Send(NewMessage()))
	aborted.Abort()
	committed := must(sender.Begin())
	firstID := must(committed.Send(NewMessage()))
	must(committed.Send(NewMessage()))
	if _, err := reader.First(); !IsGone(err) {
		t.Fatalf("the queue is not empty before the commit: %v", err)
	}
	if err := committed.Commit(); err != nil {
		t.Fatal(err)
	}
	first := must(reader.Peek(must(reader.First())))
	last := must(reader.Peek(must(reader.Next(first.LookupID))))
	if first.ID != firstID || first.XactID != last.XactID || first.FirstInXact+last.LastInXact != 2 || first.LastInXact+last.FirstInXact != 0 {
		t.Errorf("the transaction arrived as %+v and %+v", first, last)
	}
}
