package replay

import (
	"cmp"
	"context"
	"math"
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
	"github.com/mqrescue/mqrescue/internal/msmq/mqqb"
	"github.com/mqrescue/mqrescue/internal/text/option"
)

// The values that the zero Options stand for.
const (
	DefaultTimeout = 30 * time.Second
	DefaultRetries = 8
)

// Windows keeps an id for 30 to 60 minutes (MS-MQQB notes 25 and 47).
const usualDuplicateHistory = 25 * time.Minute

// Options say what to send and where. Set To, Allow or Approved; every other zero value is the safe default.
type Options struct {
	// To is the queue that every message goes to.
	To string
	// Allow lists hosts and CIDR ranges. Each message goes to its own destination if that is among them.
	Allow []string
	// Execute sends. Without it Run only reports what it would do, and opens no socket and no file for writing.
	Execute bool
	// Approved, unless empty, is the code of a ticket. Run then takes the hosts and decisions of its plan, and dials nothing
	// if the messages differ or an option would widen or alter it. Local is used only if the plan says so.
	Approved string
	// Fixed names the decisions, such as renew or transport, that were set on purpose. A plan that has them otherwise is refused.
	Fixed []string
	// Wave narrows a saved change to the messages of that wave.
	Wave string
	// Journal is the journal's path, by default the archive's with ".journal" added.
	Journal string
	// State is the folder with the ledger. By default it is the one that MQRESCUE_STATE names, or else the user's.
	State string

	// Select, which may be nil, narrows each block to the messages that this run is about.
	Select func(*dump.Block) error
	// Limit bounds the messages that this run sends for the first time, and Rate those a second.
	Limit int
	Rate  float64
	// Pilot sends one message to each queue that has had none, and leaves the rest for later.
	Pilot bool
	// SettleOnly sends nothing for the first time. It resolves what earlier runs left in doubt.
	SettleOnly bool
	// Resend names the messages to send anew although that may double them.
	Resend Resend

	// Merge allows messages for differently named queues to go To one.
	Merge bool
	// Release names the holds that do not keep a message back. Renew is short for adding [Renew] to it.
	Release Decisions
	Renew   bool
	// DropSender leaves out the sender SID that a copy otherwise takes from its original.
	DropSender bool
	// Sign has the local service sign each copy, for queues that demand authentication. It needs Local.
	Sign bool
	// Transactional, unless nil, overrides each message's own kind.
	Transactional *bool
	// ConfirmBySession asks for no proof of arrival, and settles for a session acknowledgment.
	ConfirmBySession bool

	// Timeout is how long a destination may go without progress. Zero means DefaultTimeout, but
	// 75 seconds where a receiver has taken a message and only its acknowledgment is missing.
	Timeout time.Duration
	// Retries bounds the reconnections in a row that bring no progress. Negative means none.
	Retries int
	// DuplicateHistory is how long a receiver is trusted to recognise a plain message. Zero repeats none that an
	// earlier run left in doubt, as a busy receiver forgets ids, and allows 25 minutes for a connection that broke.
	DuplicateHistory time.Duration
	// Port is the receivers' port, by default 1801.
	Port int
	// AckListen is the ADDRESS:PORT where receivers may connect to deliver acknowledgments,
	// by default port 1801 of the address that connections are made from.
	AckListen string
	// AckAddress is the IP address that receivers are told to send acknowledgments to.
	// It differs from this machine's own behind NAT.
	AckAddress string
	// AckFrom lists further hosts and CIDR ranges whose acknowledgments count, beside those of the receivers dialled.
	AckFrom []string
	// Window, unless zero, bounds the messages in flight below what the receiver allows.
	Window int

	// Local, unless nil, sends in place of mqrescue's own connections.
	Local LocalTransport

	// HasOriginal, which may be nil, picks the messages that Report.Originals counts.
	HasOriginal func(*dump.Message) bool

	// Progress and Warn may be nil. Calls to them do not overlap.
	Progress func(done, total int)
	Warn     func(text string)

	// check works these out from the fields above.
	ackTimeout time.Duration
	ackListen  netip.AddrPort
	ackAddress netip.Addr
	ackRanges  []netip.Prefix
	ackHosts   []string

	// Tests replace these.
	network  network
	wrapFile func(ledger.File) ledger.File
}

// Resend selects messages by what the ledger says of them.
type Resend struct {
	InDoubt, Accepted, Confirmed bool
	// Repeated selects those that would be skipped because they went before, to another queue or under another journal.
	Repeated bool
}

func (r Resend) includes(s ledger.State) bool {
	return s == ledger.InDoubt && r.InDoubt || s == ledger.Accepted && r.Accepted || s == ledger.Confirmed && r.Confirmed
}

// keepsBack reports whether a copy that went before stops a message.
func (r Resend) keepsBack(d *ledger.Delivery) bool {
	return d.MayHaveArrived() && !r.Repeated && !r.includes(d.State)
}

func (r Resend) bits() (bits uint8) {
	for i, set := range [...]bool{r.InDoubt, r.Accepted, r.Confirmed, r.Repeated} {
		if set {
			bits |= 1 << i
		}
	}
	return bits
}

// network is the real one, except in simulations.
type network interface {
	dial(ctx context.Context, from netip.Addr, to string) (net.Conn, error)
	listen(address string) (net.Listener, error)
	lookup(ctx context.Context, host string) ([]netip.Addr, error)
}

type tcp struct{}

func (tcp) dial(ctx context.Context, from netip.Addr, to string) (net.Conn, error) {
	var d net.Dialer
	if from.IsValid() {
		d.LocalAddr = net.TCPAddrFromAddrPort(netip.AddrPortFrom(from, 0))
	}
	return d.DialContext(ctx, "tcp", to)
}

func (tcp) listen(address string) (net.Listener, error) { return net.Listen("tcp", address) }

func (tcp) lookup(ctx context.Context, host string) ([]netip.Addr, error) {
	return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
}

// check refuses options that make no sense, and fills in the defaults.
func (o *Options) check() error {
	switch {
	case o.To == "" && len(o.Allow) == 0 && o.Approved == "":
		return option.Errorf("say where to send: %s names one queue, %s the hosts that messages may go to by their own destination, and %s the code of a ticket",
			option.Name("To"), option.Name("Allow"), option.Name("Approved"))
	case o.To != "" && len(o.Allow) > 0:
		return option.Errorf("%s and %s exclude each other; give one of them", option.Name("To"), option.Name("Allow"))
	case o.Port < 0 || o.Port > math.MaxUint16:
		return option.Errorf("%s %d is not a port; give a number from 1 to 65535", option.Name("Port"), o.Port)
	case o.Limit < 0 || o.Window < 0 || o.Timeout < 0 || o.DuplicateHistory < 0:
		return option.Errorf("%s, %s, %s and %s cannot be negative",
			option.Name("Limit"), option.Name("Window"), option.Name("Timeout"), option.Name("DuplicateHistory"))
	case !(o.Rate >= 0) || math.IsInf(o.Rate, 0):
		return option.Errorf("%s %v is not a rate; give a number of messages a second", option.Name("Rate"), o.Rate)
	case o.Sign && o.Local == nil:
		return option.Errorf("%s needs %s, as only an MSMQ service has a certificate to sign with", option.Name("Sign"), option.Name("Local"))
	case o.Sign && o.DropSender:
		return option.Errorf("%s and %s exclude each other, as the receiver checks a signature against the sender's SID",
			option.Name("Sign"), option.Name("DropSender"))
	}
	if err := o.readAckAddresses(); err != nil {
		return err
	}
	o.ackTimeout = cmp.Or(o.Timeout, redialTimeout)
	o.Timeout, o.State = cmp.Or(o.Timeout, DefaultTimeout), cmp.Or(o.State, ledger.StateFolder())
	o.Retries, o.Port = cmp.Or(o.Retries, DefaultRetries), cmp.Or(o.Port, msmq.Port)
	o.Window = min(cmp.Or(o.Window, mqqb.MaxWindow), mqqb.MaxWindow)
	if o.network == nil {
		o.network = tcp{}
	}
	return nil
}

func (o *Options) readAckAddresses() (err error) {
	if o.AckListen != "" {
		if o.ackListen, err = parseAckListen(o.AckListen); err != nil {
			return err
		}
	}
	if o.AckAddress != "" {
		var isIP bool
		if o.ackAddress, isIP = address.ParseIP(o.AckAddress); !isIP || o.ackAddress.IsUnspecified() {
			return option.Errorf("%s %q is not an IP address; give the one by which receivers reach this machine, without a port, such as 192.0.2.10",
				option.Name("AckAddress"), o.AckAddress)
		}
	}
	for _, text := range o.AckFrom {
		text = strings.TrimSpace(text)
		if ip, isIP := address.ParseIP(text); isIP {
			o.ackRanges = append(o.ackRanges, rangeOf(ip))
		} else if prefix, err := netip.ParsePrefix(text); err == nil {
			o.ackRanges = append(o.ackRanges, prefix)
		} else if !strings.Contains(text, "/") && address.CheckHost(text) == nil {
			o.ackHosts = append(o.ackHosts, text)
		} else {
			return option.Errorf("%s %q is neither a host nor a range; write it like 192.0.2.7 or 192.0.2.0/24", option.Name("AckFrom"), text)
		}
	}
	return nil
}

func parseAckListen(text string) (netip.AddrPort, error) {
	full := text
	if host, port, err := net.SplitHostPort(text); err == nil && (host == "" || host == "localhost") {
		full = net.JoinHostPort(map[string]string{"": "0.0.0.0", "localhost": "127.0.0.1"}[host], port)
	}
	endpoint, err := netip.ParseAddrPort(full)
	if err != nil {
		return endpoint, option.Errorf("%s %q is not ADDRESS:PORT; give an IP address of this machine, such as 192.0.2.10:1801", option.Name("AckListen"), text)
	}
	return endpoint, nil
}
