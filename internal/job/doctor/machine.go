package doctor

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/live"
	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/text/phrase"
)

// maxDeadLetters bounds the walk that counts them.
const maxDeadLetters = 10_000

// The questions about this machine.
const (
	canListen      = "this machine can listen for acknowledgments"
	serviceAnswers = "the MSMQ service answers"
	queuesFlow     = "no outgoing queue is stuck"
	noDeadLetters  = "there are no dead letters"
	storageHasRoom = "MSMQ's storage has room"
	storageIsOpen  = "this account can write to MSMQ's storage"
)

// check is a question about this machine, to which Yes is the good answer.
type check struct {
	question string
	answer   Answer
	detail   string
}

func (r *Report) note(question string, a Answer, detail string) {
	r.checks = append(r.checks, check{question, a, detail})
}

// unknown notes checks that could not be made.
func (r *Report) unknown(why error, questions ...string) {
	r.Passed = false
	for _, question := range questions {
		r.note(question, Unknown, why.Error())
	}
}

// checkSender checks what a replay from here would need.
func (r *Report) checkSender(o Options) {
	hasService := false
	if o.Service != nil {
		_, err := o.Service.Machine()
		hasService = err == nil || errors.Is(err, mqrt.ErrAccessDenied)
	}
	// Replay sends through the service, unless its plan or a flag chooses the wire.
	if hasService && o.Port == msmq.Port && !o.AckListen.IsValid() && (o.Targets == nil || !o.Targets.onWire) {
		r.note(canListen, Yes, "through the MSMQ service")
		r.checkAccount(o)
	} else {
		r.checkListening(o)
	}
	err := ledger.CheckWritable()
	r.note("the state folder can be written", answer(err == nil), ledger.StateFolder())
	if err != nil {
		r.problem("state-folder", 0, "Nothing can be sent from here: %v.", err)
	}
}

// checkListening comes after the last dial, so that we cannot reach ourselves in place of a host.
func (r *Report) checkListening(o Options) {
	var endpoints []netip.AddrPort
	for _, h := range r.Hosts {
		if endpoint := netip.AddrPortFrom(h.local, msmq.Port); h.isNew && h.Err == nil && !slices.Contains(endpoints, endpoint) {
			endpoints = append(endpoints, endpoint)
		}
	}
	switch {
	case o.AckListen.IsValid():
		endpoints = []netip.AddrPort{o.AckListen}
	case o.Targets == nil:
		// A program that has the port on all addresses has it on this one.
		endpoints = []netip.AddrPort{netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), msmq.Port)}
	case endpoints == nil:
		r.note(canListen, Unknown, "no host has answered, so the address is not known; give it with --ack-listen")
	}
	for _, endpoint := range endpoints {
		listener, err := net.Listen("tcp", endpoint.String())
		r.note(canListen, answer(err == nil), endpoint.String())
		if err == nil {
			_ = listener.Close()
		} else {
			r.remark("cannot-listen", 0, "Messages may stay in doubt, as a receiver could not call back with its acknowledgments: %v. "+
				"Stop the program that has the port, or give replay another address with --ack-listen.", err)
		}
	}
}

func (r *Report) checkAccount(o Options) {
	r.note("this account's SID is sent to other machines", answer(!o.LocalAccount), "")
	if o.LocalAccount {
		r.remark("local-account", 0, "This is a local account, so MSMQ sends other machines no SID, and a queue or WCF service that wants one drops the message. "+
			"Send from a domain account, or with --transport wire.")
	}
}

func (r *Report) checkService(o Options) {
	if o.Service == nil {
		if errors.Is(o.NoService, mqrt.ErrNeedsWindows) {
			r.note(serviceAnswers, Unknown, o.NoService.Error())
		} else {
			r.serviceFailed(o.NoService)
		}
		return
	}
	machine, err := o.Service.Machine()
	if err != nil {
		r.serviceFailed(err)
	} else {
		r.note(serviceAnswers, Yes, machine.Version)
		if machine.Offline {
			r.problem("offline", 0, "The service has been taken offline. Bring it online under Message Queuing in Computer Management.")
		}
		if machine.NodeOfCluster {
			r.remark("cluster-node", 0, "%s.", machine.ClusterHint())
		}
		if machine.Bytes > defaultQuota*9/10 {
			r.problem("over-default-quota", 0, "The queues hold %s MB, and MSMQ's default quota is 1 GB. Check the real one with Get-MsmqQueueManager.", phrase.Number(machine.Bytes>>20))
		}
		r.checkOutgoing(o.Service)
		r.checkDeadLetters(o.Service)
	}
	r.checkStorage(o.Service)
}

func (r *Report) serviceFailed(err error) {
	r.note(serviceAnswers, No, "")
	r.problem("no-service", 0, "This machine's MSMQ service cannot be used: %v.", err)
	r.unknown(errors.New("it needs the service"), queuesFlow, noDeadLetters)
}

func (r *Report) checkOutgoing(service mqrt.Service) {
	list, err := live.List(service)
	stuck := 0
	for _, q := range list {
		if q.Err != nil {
			err = q.Err
		} else if q.Cause != "" {
			stuck++
			r.problem("queue-stuck", int64(q.Messages), "%s: %s", q.Name, q.Cause)
		}
	}
	if err != nil && stuck == 0 {
		r.unknown(err, queuesFlow)
		return
	}
	r.note(queuesFlow, answer(stuck == 0), "")
}

// checkDeadLetters peeks, since the management interface answers alike for an empty queue and one that it does not know.
func (r *Report) checkDeadLetters(service mqrt.Service) {
	var failure error
	found := false
	for _, path := range []string{`.\SYSTEM$;DEADLETTER`, `.\SYSTEM$;DEADXACT`} {
		n, err := countMessages(service, "DIRECT=OS:"+path)
		if err != nil {
			failure = err
		}
		if n > 0 {
			found = true
			r.problem("dead-letters", n, "At least %s could not be delivered. See why with: mqrescue analyze '%s'", phrase.Count(n, "message"), path)
		}
	}
	if failure != nil && !found {
		r.unknown(failure, noDeadLetters)
		return
	}
	r.note(noDeadLetters, answer(!found), "")
}

func countMessages(service mqrt.Service, name string) (n int64, err error) {
	queue, err := service.Open(name, mqrt.Mode{Access: mqrt.Peek})
	if err != nil {
		return 0, err
	}
	defer queue.Close()
	id, err := queue.First()
	for ; err == nil && n < maxDeadLetters; n++ {
		id, err = queue.Next(id)
	}
	if mqrt.IsGone(err) {
		return n, nil
	}
	return n, err
}

func (r *Report) checkStorage(service mqrt.Service) {
	s, err := service.Storage()
	if err != nil {
		r.unknown(err, storageHasRoom, storageIsOpen)
		return
	}
	r.note(storageHasRoom, answer(s.Free >= defaultQuota), fmt.Sprintf("%s MB free", phrase.Number(s.Free>>20)))
	if s.Free < defaultQuota {
		r.problem("storage-low", 0, "The disk of %s has less room than MSMQ's default quota of 1 GB. Free some, but delete nothing in that folder.", s.Folder)
	}
	r.note(storageIsOpen, answer(s.Writable), s.Folder)
	if !s.Writable {
		r.problem("storage-rights", 0, "This account cannot write to %s. Since Windows' update of December 2025, that can make sending fail with "+
			`"insufficient resources". Use a prompt started with 'Run as administrator', or have the right granted.`, s.Folder)
	}
}
