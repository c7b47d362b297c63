package replay

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/ackstore"
	"github.com/mqrescue/mqrescue/internal/msmq/mqqb"
)

// job is an archive in a folder of its own, and options that share the world's state folder.
type job struct {
	path string
	Options
}

func (w *world) job(name string, n int, transactional bool) job {
	messages := numbered(n, transactional)
	for i := range messages {
		messages[i].Body = fmt.Append(nil, name, i)
	}
	if err := os.Mkdir(filepath.Join(w.folder, name), 0o700); err != nil {
		w.Fatal(err)
	}
	return job{w.archive(filepath.Join(name, "a.mqa"), messages), Options{State: filepath.Join(w.folder, "state")}}
}

// strand sends a job's canary, and leaves before its acknowledgment comes.
func (w *world) strand(j job, notSent int) {
	w.Helper()
	j.Timeout = time.Second
	w.send(j.path, j.Options, Counts{InDoubt: 1, NotSent: notSent})
}

func bothKinds(t *testing.T, story func(w *world, transactional bool)) {
	for _, transactional := range []bool{false, true} {
		t.Run(fmt.Sprint("transactional=", transactional), func(t *testing.T) {
			simulate(t, func(w *world) { story(w, transactional) })
		})
	}
}

func TestARunKeepsAnothersAcksForIt(t *testing.T) {
	for _, callFrom := range []string{hostA, hostB} {
		bothKinds(t, func(w *world, transactional bool) {
			s, a, b := w.start(&server{callFrom: callFrom, redial: 10 * time.Second}), w.job("a", 3, transactional), w.job("b", 2, transactional)
			w.strand(a, 2)
			w.send(b.path, b.Options, Counts{Confirmed: 2})
			kept := len(a.keptAcks().Files())
			if report, err := w.try(w.ctx, a.path, a.Options); err != nil || report.Confirmed != 1 || len(a.keptAcks().Files()) != kept {
				w.Fatalf("a dry run must count what is kept, and leave it: %+v, %v", report, err)
			}
			a.Resend.InDoubt = true // What was kept is no longer in doubt, and is not doubled.
			w.send(a.path, a.Options, Counts{Confirmed: 3})
			w.expect("held", s.labels(), "0 0 1 1 2")
			if left := a.keptAcks().Files(); len(left) > 0 {
				w.Errorf("left in the store: %v", left)
			}
		})
	}
}

func TestAcksThatCannotBeKeptStayWithTheReceiver(t *testing.T) {
	simulate(t, func(w *world) {
		w.start(&server{redial: 10 * time.Second})
		a, b := w.job("a", 1, false), w.job("b", 1, false)
		w.strand(a, 0)
		b.Timeout = 12 * time.Second
		if err := os.WriteFile(string(b.keptAcks()), nil, 0o600); err != nil { // A file is no folder.
			w.Fatal(err)
		}
		if _, err := w.try(w.ctx, b.path, Options{Execute: true, Timeout: b.Timeout, State: b.State}); err != nil {
			w.Fatal(err)
		}
		w.expectIn(fmt.Sprint(w.warnings), "cannot be kept", ledger.StateVariable)
		w.send(a.path, a.Options, Counts{Confirmed: 1})
	})
}

func TestTwoRunsShareOnePort(t *testing.T) {
	for _, sizes := range [][2]int{{5, 40}, {40, 5}} {
		bothKinds(t, func(w *world, transactional bool) {
			s := w.start(&server{redial: time.Minute})
			var runs sync.WaitGroup
			for i, n := range sizes {
				j := w.job(fmt.Sprint("job", i), n, transactional)
				j.To, j.Execute, j.Rate, j.network = orders, true, 10, w.network
				runs.Go(func() {
					if report, err := Run(w.ctx, j.path, j.Options); err != nil || report.Confirmed != n {
						w.Errorf("%+v, %v", report, err)
					}
				})
				time.Sleep(time.Second) // The first gets the port.
			}
			runs.Wait()
			if s.count() != 45 {
				w.Errorf("held: %s", s.labels())
			}
		})
	}
}

func TestAcksForALaneThatThisRunLeavesAloneStillCount(t *testing.T) {
	simulate(t, func(w *world) {
		w.start(&server{redial: 10 * time.Second})
		j := w.job("a", 2, false)
		w.strand(j, 1)
		j.To, j.Select = orders+"2", positions(1, 2)
		report, err := w.try(w.ctx, j.path, Options{To: j.To, Select: j.Select, Execute: true, State: j.State})
		if err != nil || report.InDoubt > 0 || len(j.keptAcks().Files()) > 0 {
			w.Errorf("%+v, %v", report, err)
		}
	})
}

func TestWhoseCallBackCounts(t *testing.T) {
	stranger := msmq.GUID{9}
	for name, c := range map[string]struct {
		from    string
		as      msmq.GUID
		ackFrom string
		counts  bool
	}{
		"the address dialled":       {hostA, stranger, "", true},
		"the queue manager dialled": {hostB, msmq.GUID{}, "", true},
		"a stranger":                {hostB, stranger, "", false},
		"another range":             {hostB, stranger, "203.0.113.0/24", false},
		"an address that is named":  {hostB, stranger, hostB, true},
		"a range that is named":     {hostB, stranger, "198.51.100.0/24", true},
		"a host that is named":      {hostB, stranger, "node.example", true},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(w *world) {
				s, j := w.start(&server{callFrom: c.from, callAs: c.as}), w.job("a", 3, false)
				j.AckFrom = strings.Fields(c.ackFrom)
				if !c.counts {
					w.send(j.path, j.Options, Counts{InDoubt: 1, NotSent: 2})
					w.expectIn(fmt.Sprint(w.warnings), "--ack-from "+hostB)
					j.AckFrom = []string{hostB} // The advice works, also for the first message.
				}
				w.send(j.path, j.Options, Counts{Confirmed: 3})
				w.expect("held", s.labels(), "0 1 2")
			})
		})
	}
}

func TestANullGUIDIdentifiesNobody(t *testing.T) {
	trusted := newTrustedSenders(&Options{})
	trusted.add("host", ip(hostA), msmq.GUID{})
	if trusted.countsFor("host", ackstore.Ack{From: ip(hostB)}) || !trusted.countsFor("host", ackstore.Ack{From: ip(hostA), Manager: msmq.GUID{2}}) {
		t.Error("only the address can identify a receiver without a GUID")
	}
}

func TestStrangersCannotFillTheDisk(t *testing.T) {
	o := &Options{State: t.TempDir()}
	w := &wireSender{run: &run{}, options: o, trusted: newTrustedSenders(o)}
	w.trusted.add(hostA, ip(hostA), msmq.GUID{1})
	w.inbox.keptForStrangers = strangerBytes
	if err := w.keep([]ackstore.Ack{{From: ip(hostB)}}); err == nil || len(o.keptAcks().Files()) > 0 {
		t.Errorf("a stranger's were kept: %v", err)
	}
	if err := w.keep([]ackstore.Ack{{From: ip(hostA)}}); err != nil {
		t.Error(err)
	}
}

func TestAckAddressNamesTheAdminQueue(t *testing.T) {
	simulate(t, func(w *world) {
		s := w.start(&server{})
		w.send(w.archive("a.mqa", numbered(1, false)), Options{AckAddress: "203.0.113.9"}, Counts{Confirmed: 1})
		w.expect("admin queue", s.adminQueue, `DIRECT=TCP:203.0.113.9\private$\mqrescue_acks`)
	})
}

func TestWrongAckOptionsAreRefusedBeforeDialling(t *testing.T) {
	simulate(t, func(w *world) {
		path := w.archive("a.mqa", numbered(1, false))
		for says, o := range map[string]Options{
			`Options.AckAddress "192.0.2.1:1801"`: {AckAddress: "192.0.2.1:1801"},
			`Options.AckAddress "0.0.0.0"`:        {AckAddress: "0.0.0.0"},
			`Options.AckFrom "192.0.2.0/33"`:      {AckFrom: []string{"192.0.2.0/33"}},
			"Options.AckFrom: no such host":       {AckFrom: []string{"absent.example"}},
			"Options.Sign needs Options.Local":    {Sign: true},
			"exclude each other":                  {Sign: true, DropSender: true, Local: &localStandIn{}},
		} {
			o.Execute = true
			_, err := w.try(w.ctx, path, o)
			w.expectIn(fmt.Sprint(err), says)
		}
		if w.network.dials() > 0 {
			w.Error("something was dialled")
		}
	})
}

func TestASlowRedialIsAwaitedUnlessATimeoutIsGiven(t *testing.T) {
	bothKinds(t, func(w *world, transactional bool) {
		w.start(&server{redial: 62 * time.Second})
		a, b := w.job("a", 3, transactional), w.job("b", 1, transactional)
		w.send(a.path, a.Options, Counts{Confirmed: 3})
		if len(w.warnings) != 1 {
			w.Errorf("warnings: %q", w.warnings)
		}
		w.expectIn(fmt.Sprint(w.warnings), "waiting up to 1m15s", orders, senderIP+":1801")

		b.Timeout = 5 * time.Second
		w.send(b.path, b.Options, Counts{InDoubt: 1})
		b.Timeout = 0
		w.send(b.path, b.Options, Counts{Confirmed: 1})
	})
}

func TestARejectionStopsNoOtherMessage(t *testing.T) {
	for _, stalls := range []bool{false, true} {
		for _, bySession := range []bool{false, true} {
			t.Run(fmt.Sprint("stalls=", stalls, " session=", bySession), func(t *testing.T) {
				simulate(t, func(w *world) {
					s, j := w.start(&server{rejectionStalls: stalls, deny: []string{"7", "8", "30", "299"}}), w.job("a", 300, true)
					want := Counts{Confirmed: 296, Rejected: 4}
					if j.ConfirmBySession = bySession; bySession {
						want = Counts{Accepted: 296, Rejected: 4}
					}
					started := time.Now()
					w.send(j.path, j.Options, want)
					var labels []string
					for i := range 299 {
						if i != 7 && i != 8 && i != 30 {
							labels = append(labels, fmt.Sprint(i))
						}
					}
					w.expect("held", s.labels(), strings.Join(labels, " "))
					if took := time.Since(started); took > 5*time.Second {
						w.Errorf("it took %v, so a timeout and not the rejection set it going", took)
					}
				})
			})
		}
	}
}

func TestAMessageThatIsRejectedAgainHoldsUpNoOther(t *testing.T) {
	for _, stalls := range []bool{false, true} {
		simulate(t, func(w *world) {
			s := w.start(&server{deny: []string{"1", "2", "4"}, rejectionStalls: stalls})
			path := w.archive("a.mqa", numbered(7, true))
			w.send(path, Options{Limit: 4}, Counts{Confirmed: 2, Rejected: 2, NotSent: 3})
			// Nothing shows yet that the queue still works, or that it takes anything after message 4.
			for range 2 {
				w.send(path, Options{}, Counts{Confirmed: 2, Rejected: 3, NotSent: 2})
			}
			w.send(path, Options{Select: positions(5, 6)}, Counts{Confirmed: 3, Rejected: 3, NotSent: 1})
			w.expect("stopped", w.send(path, Options{}, Counts{Confirmed: 4, Rejected: 3}).Destinations[0].Stopped, "")
			w.expect("held", s.labels(), "0 3 5 6")
		})
	}
}

func TestLaterRejectionsDoNotShowThatAQueueWorks(t *testing.T) {
	simulate(t, func(w *world) {
		s, path := w.start(&server{deny: []string{"1", "2"}}), w.archive("a.mqa", numbered(4, true))
		w.send(path, Options{Limit: 3}, Counts{Confirmed: 1, Rejected: 2, NotSent: 1})
		s.mu.Lock()
		s.deny = s.deny[:1]
		s.mu.Unlock()
		w.send(path, Options{}, Counts{Confirmed: 1, Rejected: 2, NotSent: 1})
	})
}

func TestANewMessageThatIsRejectedStopsAQueueThatOnceWorked(t *testing.T) {
	simulate(t, func(w *world) {
		w.start(&server{deny: []string{"0"}})
		path := w.archive("a.mqa", numbered(3, true))
		w.send(path, Options{Select: positions(2, 3)}, Counts{Confirmed: 1})
		w.send(path, Options{}, Counts{Confirmed: 1, Rejected: 1, NotSent: 1})
	})
}

func TestWithNoWayBackNothingAcceptedWasDroppedAsOutOfOrder(t *testing.T) {
	simulate(t, func(w *world) {
		s, j := w.start(&server{rejectionStalls: true, deny: []string{"2"}, redial: time.Hour}), w.job("a", 5, true)
		j.ConfirmBySession = true
		w.send(j.path, j.Options, Counts{Accepted: 5})
		w.expect("held", s.labels(), "0 1 3 4")
	})
}

// The receiver takes the canary, and then drops everything as out of order without a word.
func TestAStoredTransactionalMessageIsRepeatedBeforeItIsAccepted(t *testing.T) {
	simulate(t, func(w *world) {
		stop := w.serve(hostA, (&mute{onMessage: func(s *mqqb.Session, u *msmq.UserMessage) {
			if u.Transaction.Number == 1 {
				sendBack(s, reached(u))
			} else if u.Transaction.Number == 3 && u.Transaction.Previous != 2 {
				w.Errorf("message 3 follows %d, and so may overtake one that is silently dropped", u.Transaction.Previous)
			}
		}}).serve)
		j := w.job("a", 3, true)
		w.send(j.path, j.Options, Counts{Confirmed: 1, InDoubt: 2})
		stop()
		s := w.start(&server{})
		j.ConfirmBySession = true
		w.send(j.path, j.Options, Counts{Confirmed: 1, Accepted: 2})
		w.expect("held", s.labels(), "1 2")
	})
}

func TestAnOrderAckBeyondTheJournalAcceptsNothing(t *testing.T) {
	simulate(t, func(w *world) {
		w.serve(hostA, (&mute{onMessage: func(s *mqqb.Session, u *msmq.UserMessage) {
			for _, number := range []uint32{50, 1} {
				sequence := msmq.Sequence{SequenceID: u.Transaction.SequenceID, Number: number}
				sendBack(s, msmq.Ack{Kind: msmq.OrderAck, Class: msmq.ClassOrderAck, Sequence: sequence}.Message(msmq.OrderQueue(ip(senderIP))))
			}
		}}).serve)
		report := w.send(w.archive("a.mqa", numbered(3, true)), Options{}, Counts{InDoubt: 1, NotSent: 2})
		w.expectIn(report.Destinations[0].Stopped, "older copy")
	})
}

func TestASilentCanaryNamesTheCausesThatCanApply(t *testing.T) {
	simulate(t, func(w *world) {
		w.serve(hostA, (&mute{}).serve)
		for to, alias := range map[string]bool{orders: false, `DIRECT=OS:` + hostA + `\private$\billing`: true} {
			j := w.job(fmt.Sprint(alias), 1, false)
			j.To = to
			stopped := w.send(j.path, j.Options, Counts{InDoubt: 1}).Destinations[0].Stopped
			w.expectIn(stopped, "server's outgoing queue", "cluster role", "port 1801")
			if strings.Contains(stopped, "DNS alias") != alias {
				w.Errorf("%s: %s", to, stopped)
			}
		}
	})
}
