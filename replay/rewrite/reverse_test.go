package rewrite

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/body/wcf"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
)

// randomHost returns an IPv4 address, an IPv6 address or a name, which n makes unique.
func randomHost(random *rand.Rand, network string, n int) string {
	switch random.IntN(3) {
	case 0:
		return fmt.Sprint(network, ".", n)
	case 1:
		return fmt.Sprintf("2001:db8:%s::%x", network[:3], n)
	}
	return fmt.Sprintf("Host%s-%d%s.example", network[:3], n, strings.Repeat(".x", random.IntN(100)))
}

func randomMessage(t *testing.T, random *rand.Rand, hosts []string) dump.Message {
	pick := func() address.Address {
		name := []string{"orders", "Shop/für köln.svc", "q;poison"}[random.IntN(3)]
		a, err := address.Parse(hosts[random.IntN(len(hosts))] + []string{`\`, `\private$\`}[random.IntN(2)] + name)
		if err != nil {
			t.Fatal(err)
		}
		return a
	}
	must := func(text string, err error) string {
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	uri := func(a address.Address) string {
		u := url.URL{Scheme: "net.msmq", Host: strings.ToLower(a.Host), Path: strings.Replace(a.Queue(), `private$\`, "private/", 1)}
		if strings.Contains(u.Host, ":") {
			u.Host = "[" + u.Host + "]"
		}
		return u.String()
	}
	m := dump.Message{
		Destination:   "FormatName:" + must(pick().FormatName()),
		ResponseQueue: must(pick().FormatName()) + "," + must(pick().FormatName()),
		AdminQueue:    strings.Replace(uri(pick()), "net.msmq://", "DIRECT=HTTP://", 1),
		Body:          textBody(uri(pick()), uri(pick()), uri(pick()), hosts[0]),
		Extension:     fmt.Appendf(nil, `{"rbs2-itinerary":"a@%s;b@%s"}`, pick().Host, pick().Host),
	}
	m.AdminQueue = strings.Join(strings.SplitAfterN(m.AdminQueue, "/", 4)[:3], "") + "msmq/admin"
	if random.IntN(4) == 0 {
		m.Body, m.Extension = fmt.Appendf(nil, `{"sourceAddress":"%s?tx=false","message":{}}`, uri(pick())[len("net."):]), nil
	}
	return m
}

// decoded is a message as people read it, in lower case since hosts may change theirs.
func decoded(m dump.Message) string {
	body := string(m.Body)
	if xml, err := wcf.Render(m.Body); err == nil {
		body = fmt.Sprint(xml)
	}
	return strings.ToLower(fmt.Sprint(traitsOf(m).Addresses, body, string(m.Extension)))
}

func TestReverseMapRestoresTheMessages(t *testing.T) {
	bodies := samples(t)
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 7))
		hosts := []string{"192.0.2.11", "192.168.100.154", "queue48.example.com", "2001:db8::5b4a"}
		for n := range 5 {
			hosts = append(hosts, randomHost(random, "192.0.2", 20+n))
		}
		forward, backward := []string{"203.0.113.0/25=203.0.113.128/25"}, []string{"203.0.113.128/25=203.0.113.0/25"}
		for n, host := range hosts {
			unused := randomHost(random, "198.51.100", n)
			forward, backward = append(forward, host+"="+unused), append(backward, unused+"="+host)
		}
		hosts = append(hosts, fmt.Sprint("203.0.113.", random.IntN(128)))
		there, back := newRewriter(t, "all", forward...), newRewriter(t, "all", backward...)

		for _, s := range bodies {
			original := randomMessage(t, random, hosts)
			withSample := original
			withSample.Body = s.body
			for _, m := range []dump.Message{original, withSample} {
				moved, outcome := there.Message(m)
				if decoded(moved) == decoded(m) || outcome.Status == Refused && (s.Expect != "refuse" || !bytes.Equal(moved.Body, s.body)) {
					t.Fatalf("seed %d, %s: %+v", seed, s.File, outcome)
				}
				if restored, _ := back.Message(moved); decoded(restored) != decoded(m) {
					t.Fatalf("seed %d, %s:\n%s\nbecame\n%s", seed, s.File, decoded(m), decoded(restored))
				}
			}
		}
	}
}
