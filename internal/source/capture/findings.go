package capture

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/source/capture/tcpstream"
	"github.com/mqrescue/mqrescue/internal/text/phrase"
)

const (
	// maxFindingsPerCode keeps a port scan from burying the rest.
	maxFindingsPerCode = 20
	// stormResends is how many resends make a storm even if no message was sent three times.
	stormResends = 100

	recapture = "on Linux, 'tcpdump -i any -s 0 -w msmq.pcap port 1801'; on Windows, 'pktmon start --capture --pkt-size 0 --comp nics', " +
		"'pktmon stop' and 'pktmon etl2pcap PktMon.etl'"
)

type findings struct {
	*Capture
	list  []dump.Finding
	count map[string]int
	// omitted adds up the messages of the findings beyond maxFindingsPerCode.
	omitted map[string]int
}

func (f *findings) add(code string, messages int, format string, args ...any) {
	f.count[code]++
	if f.count[code] > maxFindingsPerCode {
		f.omitted[code] += messages
		return
	}
	f.list = append(f.list, dump.Finding{Code: code, Messages: messages, Text: fmt.Sprintf(format, args...)})
}

func (f *findings) since(t tally) string {
	if t.count == 1 {
		return f.place(t.first)
	}
	return "first in " + f.place(t.first)
}

// Findings returns what the capture suggests is wrong, each with its likely cause and next step.
func (c *Capture) Findings() []dump.Finding {
	f := findings{Capture: c, count: map[string]int{}, omitted: map[string]int{}}
	servers := c.firstPass.servers()
	for _, check := range []func(*server){f.connections, f.handshakes, f.pings} {
		for _, s := range servers {
			check(s)
		}
	}
	f.rejections()
	for _, s := range servers {
		f.acknowledgments(s)
		f.resends(s)
	}
	f.clones()
	f.misdirections()
	f.quality()
	for _, code := range slices.Sorted(maps.Keys(f.omitted)) {
		f.list = append(f.list, dump.Finding{Code: code, Messages: f.omitted[code],
			Text: fmt.Sprintf("%s of this kind left out. 'mqrescue timeline' shows each conversation.", phrase.Count(f.count[code]-maxFindingsPerCode, "more finding"))})
	}
	return f.list
}

// server adds up the conversations with one server port.
type server struct {
	conversation
	clients []netip.Addr
}

func (s *firstPass) servers() []*server {
	var list []*server
	byAddress := map[netip.AddrPort]*server{}
	for _, c := range s.conversations {
		sum := byAddress[c.Server]
		if sum == nil {
			sum = &server{}
			sum.Server, byAddress[c.Server], list = c.Server, sum, append(list, sum)
		}
		sum.add(c)
	}
	slices.SortStableFunc(list, func(a, b *server) int {
		return cmp.Or(cmp.Compare(b.Messages, a.Messages), cmp.Compare(b.Connections, a.Connections))
	})
	return list
}

func (s *server) add(c *conversation) {
	if c.unanswered.count+c.refused.count > 0 && c.Client.IsValid() {
		s.clients = append(s.clients, c.Client)
	}
	s.Connections += c.Connections
	s.Messages += c.Messages
	s.Acknowledged += c.Acknowledged
	s.Unacknowledged += c.Unacknowledged
	s.Rejected += c.Rejected
	s.resentAgain += c.resentAgain
	s.reusedIDs += c.reusedIDs
	for i, t := range c.tallies() {
		s.tallies()[i].merge(*t)
	}
}

func (c *conversation) tallies() [10]*tally {
	return [...]*tally{&c.unanswered, &c.refused, &c.dropped, &c.handshakeRefused, &c.pings, &c.pingReplies, &c.pingsRefused, &c.resends, &c.truncated, &c.oneWay}
}

func (s *server) name() string {
	if !s.Server.IsValid() {
		return "other servers"
	}
	return s.Server.String()
}

func (f *findings) connections(s *server) {
	from := ","
	if len(s.clients) > 0 {
		from = ", from " + listHosts(s.clients)
	}
	others := s.Connections - s.unanswered.count - s.refused.count
	switch t := s.unanswered; {
	case t.count > 0 && others == 0:
		f.add("connection-unanswered", 0, "%s never answered%s to %s (%s). The IP address is probably wrong, or the host is down or behind a firewall. "+
			"The messages never reached the wire and wait in the sender's outgoing queue: run 'mqrescue queues' there, and dump that queue.",
			countedWere(t.count, "connection attempt"), from, s.name(), f.since(t))
	case t.count > 0:
		f.add("connection-unanswered", 0, "%s never answered%s to %s (%s), though %s got through. "+
			"The host may have gone down or changed its IP address, or a firewall stops some senders. Meanwhile the messages wait in the sender's outgoing queue.",
			countedWere(t.count, "connection attempt"), from, s.name(), f.since(t), phrase.Count(others, "other"))
	}
	if t := s.refused; t.count > 0 {
		f.add("connection-refused", 0, "%s refused with a reset%s to %s (%s). Nothing listened on that port: the IP address is wrong and belongs to another machine, "+
			"or its Message Queuing service was stopped. Check both; meanwhile the messages wait in the sender's outgoing queue.",
			countedWere(t.count, "connection attempt"), from, s.name(), f.since(t))
	}
}

func (f *findings) handshakes(s *server) {
	if t := s.handshakeRefused; t.count > 0 {
		f.add("handshake-refused", 0, "%s refused %s (%s). The sender asked for another queue manager's GUID, as after a machine was replaced, "+
			"or the receiver is out of connections. Use a DIRECT format name, and read the receiver's MSMQ event log.",
			s.name(), phrase.Count(t.count, "MSMQ handshake"), f.since(t))
	}
	if t := s.oneWay; t.count > 0 {
		f.add("one-direction", 0, "Only one direction of %s to %s was captured (%s), so messages or acknowledgments may be missing. "+
			"Capture without 'src' or 'dst' in the filter, on the sending or receiving host itself.", phrase.Count(t.count, "connection"), s.name(), f.since(t))
	}
	if t := s.dropped; t.count > 0 {
		f.add("handshake-unanswered", 0, "%s accepted %s and then reset, closed or stayed silent instead of answering the MSMQ handshake (%s). A load balancer with no server behind it, "+
			"or another program, may hold the port: check what listens there.", s.name(), phrase.Count(t.count, "connection"), f.since(t))
	}
}

func (f *findings) pings(s *server) {
	if t := s.pingsRefused; t.count > 0 {
		f.add("ping-refused", 0, "%s answered %s with a refusal (%s), so the sender will not connect. Check the receiver's limit on connections.",
			s.name(), phrase.Count(t.count, "MSMQ ping"), f.since(t))
	} else if t := s.pings; t.count > 0 && s.pingReplies.count == 0 {
		f.add("ping-unanswered", 0, "%s never answered by %s (%s). The IP address may be wrong, or a firewall drops UDP port 3527. "+
			"See whether a TCP connection followed.", countedWere(t.count, "MSMQ ping"), s.name(), f.since(t))
	}
}

func (f *findings) rejections() {
	s := f.firstPass
	for _, class := range slices.Sorted(maps.Keys(s.nacks)) {
		t := *s.nacks[class]
		f.add("nack", t.count, "%s rejected with NACK 0x%04X: %s (%s). To fix it, %s. Replay sends rejected messages again.",
			countedWere(t.count, "message"), uint16(class), class, f.since(t), class.Fix())
	}
	for _, status := range slices.Sorted(maps.Keys(s.statuses)) {
		advice := "The sender tries again. Check that the server has MSMQ's HTTP support, admits the sender and is within its quota."
		if isFinalRefusal(status) {
			advice = "The sender gives such messages up. Check that the queue exists on that host, and is transactional exactly if the messages are."
		}
		t := *s.statuses[status]
		f.add("http-error", t.count, "%s answered with HTTP status %d (%s). %s", countedWere(t.count, "post"), status, f.since(t), advice)
	}
}

func (f *findings) acknowledgments(s *server) {
	if n := s.Unacknowledged; n > 0 {
		f.add("unacknowledged", n, "%s never acknowledged on connections to %s. The receiver may have closed the connection, perhaps "+
			"because its quota is full, or the capture ended first: acknowledgments can take 10 seconds or more. "+
			"Look in the destination queue before you replay them.", countedWere(n, "message"), s.name())
	}
	if n := s.Messages - s.Acknowledged - s.Unacknowledged - s.Rejected; n > 0 {
		f.add("acknowledgment-unknown", n, "The capture cannot tell whether %s acknowledged on connections to %s: it lacks the connection's start, "+
			"one direction, some bytes, or the order acknowledgment of a transactional message. "+
			"Replay holds them back without --include-acknowledged, so look in the destination queue first.", countedWere(n, "message"), s.name())
	}
}

func (f *findings) resends(s *server) {
	switch t := s.resends; {
	case s.resentAgain > 0 || t.count >= stormResends:
		f.add("resend-storm", t.count, "Resend storm: %s repeated a message on connections to %s (%s), and %s sent three times or more. "+
			"Acknowledgments are not reaching the sender, as behind NAT or a load balancer, or the receiver drops the connection on one message. "+
			"Check that the receiver can reach the sender's port 1801. Each message is read once.",
			phrase.Count(t.count, "packet"), s.name(), f.since(t), countedWere(s.resentAgain, "message"))
	case t.count > 0:
		f.add("resent", t.count, "%s sent again on connections to %s (%s), as is usual after a broken connection. Each is read once.",
			countedWere(t.count, "message"), s.name(), f.since(t))
	}
	if n := s.reusedIDs; n > 0 {
		f.add("id-reused", n, "%s sent to %s under the id of a different message. All are kept, but a receiver drops them as duplicates. "+
			"Look for cloned machines, or a sender restored from a snapshot.", countedWere(n, "message"), s.name())
	}
}

func (f *findings) clones() {
	s := f.firstPass
	for _, id := range slices.SortedFunc(maps.Keys(s.managers), func(a, b msmq.GUID) int { return slices.Compare(a[:], b[:]) }) {
		if m := s.managers[id]; m.shared.count > 0 {
			f.add("cloned-queue-manager", 0, "The queue manager GUID %s is used by several hosts: %s (%s). Unless those are addresses of one machine, "+
				"the machines were cloned with MSMQ installed, and their messages and acknowledgments get mixed up. "+
				"Save their queues, then reinstall MSMQ on all but one.", id, listHosts(m.hosts), f.since(m.shared))
		}
	}
}

func (f *findings) misdirections() {
	clues := f.firstPass.misdirected
	sums, named := map[netip.Addr]tally{}, map[netip.Addr][]netip.Addr{}
	for _, m := range slices.SortedFunc(maps.Keys(clues), func(a, b misdirection) int {
		return cmp.Or(cmp.Compare(clues[b].count, clues[a].count), a.named.Compare(b.named))
	}) {
		sum := sums[m.dialled]
		sum.merge(*clues[m])
		sums[m.dialled], named[m.dialled] = sum, append(named[m.dialled], m.named)
	}
	for _, dialled := range slices.SortedFunc(maps.Keys(sums), netip.Addr.Compare) {
		t := sums[dialled]
		f.add("destination-mismatch", t.count, "%s addressed to %s but sent to another host, %s (%s). NAT, a load balancer or a proxy explains that; "+
			"otherwise the receiver may discard them. Check which host holds the queue, and rewrite the address if need be.",
			countedWere(t.count, "message"), listHosts(named[dialled]), dialled, f.since(t))
	}
}

// quality reports what is wrong with the capture itself.
func (f *findings) quality() {
	s, frames := f.firstPass, f.firstPass.frames
	cutMSMQ := slices.ContainsFunc(s.conversations, func(c *conversation) bool { return c.truncated.count > 0 })
	if frames.short.count > 0 && (cutMSMQ || s.table.messages == 0) {
		f.add("short-snap-length", s.lost.count, "The capture has a short snap length: %s cut to at most %d bytes (%s), and no message in them can be recovered. "+
			"Capture again with whole packets: %s.", countedWere(frames.short.count, "frame"), frames.snapLength, f.since(frames.short), recapture)
	}
	if t := s.lost; t.count > 0 {
		f.add("partial-messages", t.count, "At least %s captured only in part and left out (%s). 'mqrescue timeline --all' locates each. "+
			"Look for them in the sender's outgoing queue, or capture for longer and with a larger buffer.", countedWere(t.count, "message"), f.since(t))
	}
	if t := s.unproven; t.count > 0 {
		f.add("unproven-messages", t.count, "%s found directly after a gap, and may really be the end of another message's body (%s). "+
			"Replay skips them without --include-carved, so read them first.", countedWere(t.count, "message"), f.since(t))
	}
	f.undecoded()
	if s.forgotten > 0 {
		f.add("too-many-connections", 0, "More connections were open at once than the %s that are followed, so %s taken as ended early. "+
			"Filter the capture to MSMQ's hosts or port and read it again.", phrase.Number(tcpstream.MaxConnections), countedWere(s.forgotten, "quiet one"))
	}
	if !s.sawMSMQ && len(frames.undecoded) == 0 && !slices.ContainsFunc(s.conversations, func(c *conversation) bool { return c.Unanswered+c.Refused+c.dropped.count > 0 }) {
		f.add("no-msmq", 0, "The capture holds no MSMQ traffic: %s, %s of them TCP.%s Check the interface and the filter. "+
			"MSMQ uses TCP port 1801, or HTTP; HTTPS and IPsec encryption hide it.", phrase.Count(frames.all, "frame"), phrase.Number(frames.tcp), f.failedElsewhere())
	}
}

// failedElsewhere tells of attempts that may have been MSMQ on another port.
func (f *findings) failedElsewhere() string {
	attempts, most := 0, netip.AddrPort{}
	perServer := map[netip.AddrPort]int{}
	for key, c := range f.firstPass.failed {
		attempts += c.Connections
		perServer[key.server] += c.Connections
	}
	for address, n := range perServer {
		if n > perServer[most] || n == perServer[most] && address.Compare(most) < 0 {
			most = address
		}
	}
	if attempts == 0 {
		return ""
	}
	return fmt.Sprintf(" On other ports, %s never answered or reset, most often by %s.", countedWere(attempts, "connection attempt"), most)
}
