package main

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"iter"
	"math"
	"math/rand"
	"strings"
	"time"

	"github.com/mqrescue/mqrescue/dump"
)

const (
	addressCount   = 500
	addressesInUse = 50
)

// endpoint is one queue, as WCF and as MSMQ name it.
type endpoint struct {
	host, uri, formatName string
	// json is set if its messages are JSON, which names the address once. WCF names it twice, as Via and as To.
	json bool
}

func newEndpoint(protocol, host, queue string) endpoint {
	return endpoint{host: host, uri: "net.msmq://" + host + "/private/" + queue, formatName: "DIRECT=" + protocol + ":" + host + `\private$\` + queue}
}

// generator makes up a backlog of WCF binary messages. It shares no code with
// the product's WCF packages. Changing the order of its random draws changes the
// corpus, and with it every published figure.
type generator struct {
	*rand.Rand
	words, fields []string
	common        *rand.Zipf
	endpoints     []endpoint // the busiest first
}

func newGenerator(seed int64) *generator {
	g := &generator{Rand: rand.New(rand.NewSource(seed))}
	syllables := strings.Fields("an ber cho da el fi gor ha in jo ka li mo ne or pe qui ra son ta ul vi wes ya zi st ch er the ing met sm")
	word := func(n int) string { return g.word(syllables, n) }
	for range 20000 {
		g.words = append(g.words, word(2+g.Intn(2)))
	}
	g.common = rand.NewZipf(g.Rand, 1.1, 2, uint64(len(g.words)-1))
	for kind := range strings.FieldsSeq("Id Name Amount Date Code Note Qty Status Ref Total Contact Flag") {
		for noun := range strings.FieldsSeq("Customer Order Line Invoice Ship Account Product Payment Tax Vendor") {
			g.fields = append(g.fields, noun+kind)
		}
	}
	queues := strings.Fields("orders billing audit shipping OrderService.svc notify inventory")
	for i := range addressCount {
		protocol, host := "TCP", fmt.Sprintf("%s.%d", []string{"192.0.2", "198.51.100"}[i%2], 1+g.Intn(250))
		if i%3 == 1 {
			protocol, host = "OS", fmt.Sprintf("%s%02d.corp.example", word(2), g.Intn(20))
		}
		g.endpoints = append(g.endpoints, newEndpoint(protocol, host, fmt.Sprintf("%s%03d", queues[g.Intn(len(queues))], i)))
	}
	return g
}

func (g *generator) word(syllables []string, n int) (w string) {
	for range n {
		w += syllables[g.Intn(len(syllables))]
	}
	return w
}

// shape says what kind of backlog to make. The zero value is the standard one:
// bodies of 400 B to 8 KB and a few of several MB, skewed over 50 addresses.
type shape struct {
	// size, unless zero, is the size of every body.
	size int
	// distinct gives each message a queue of its own, on the busiest host.
	distinct bool
	// queues, unless zero, is the number of queues on loopback that the messages go to in turn.
	queues int
}

// messages yields n messages, each with the 32 bytes of id and time that precede
// its body in the baselines' file.
func (g *generator) messages(n int, s shape) iter.Seq2[dump.Message, []byte] {
	return func(yield func(dump.Message, []byte) bool) {
		skew, senders, sent := rand.NewZipf(g.Rand, 1.3, 1, addressesInUse-1), g.bytes(16*20), time.Unix(1.7e9, 0).UTC()
		for i := range n {
			k := int(skew.Uint64())
			to := g.endpoints[k]
			if s.distinct {
				to = newEndpoint("TCP", g.endpoints[0].host, fmt.Sprintf("reply%08d", i))
			} else if s.queues > 0 {
				to = newEndpoint("TCP", "127.0.0.1", fmt.Sprintf("queue%05d", i%s.queues))
			}
			sent = sent.Add(time.Duration(g.Intn(200)) * time.Millisecond)
			body := g.body(to.uri, (k*3+g.Intn(3))%24, sent, s.size, i%100000 == 5000)
			sender := senders[16*g.Intn(20):][:16]
			m := dump.Message{
				ID: fmt.Sprintf(`%s\%d`, guid(sender), i+1), Destination: to.formatName, Body: body,
				Sent: sent.Truncate(time.Second), Priority: dump.DefaultPriority, Recoverable: true,
			}
			if !yield(m, headOf(&m, sender, i+1)) {
				return
			}
		}
	}
}

func (g *generator) body(address string, operation int, sent time.Time, size int, huge bool) []byte {
	b := append([]byte{0, 1, 0, 1, 4, 2, byte(len(address))}, address...)
	b = append(b, "\x03\x07\x56\x02\x0b\x01s\x04\x0b\x01a\x06\x56\x08\x44\x0a\x1e\x00\x82"...)
	b = text(b, "http://tempuri.org/IOrderService/Submit"+g.fields[operation])
	b = append(append(b, 0x44, 0x1a, 0xad), g.bytes(16)...)
	b = text(append(b, 0x44, 0x0c, 0x1e, 0, 0x82), address)
	b = append(b, "\x01\x56\x0e\x40\x06Submit\x08\x13http://tempuri.org/\x40\x05input"+
		"\x09\x01b\x33http://schemas.datacontract.org/2004/07/WcfService1"+
		"\x09\x01i\x29http://www.w3.org/2001/XMLSchema-instance"...)
	varied := size == 0
	if varied {
		size = int(min(8000, max(380, math.Exp(6.7+0.65*g.NormFloat64()))))
	}
	for i := 0; len(b) < size; i++ {
		field := (operation*5 + i%14*11) % len(g.fields)
		b = g.value(element(b, g.fields[field]), field/10, sent)
	}
	if varied && g.Intn(20) == 0 {
		b = text(element(b, "Blob"), base64.StdEncoding.EncodeToString(g.bytes(200+g.Intn(2000))))
	}
	if varied && huge {
		b = text(element(b, "Doc"), base64.StdEncoding.EncodeToString(g.bytes(1e6+g.Intn(2e6))))
	}
	return append(b, 1, 1, 1, 1)
}

func (g *generator) value(b []byte, kind int, sent time.Time) []byte {
	switch kind {
	case 0:
		return append(append(b, 0xb1), g.bytes(16)...)
	case 1, 10:
		return text(b, g.words[g.common.Uint64()]+" "+g.words[g.Intn(len(g.words))])
	case 2, 9:
		return text(b, fmt.Sprintf("%d.%02d", g.Intn(5000), g.Intn(100)))
	case 3:
		return binary.LittleEndian.AppendUint64(append(b, 0x97), uint64(sent.UnixMilli())*10000+uint64(g.Intn(1e9)))
	case 4:
		return text(b, fmt.Sprintf("SKU-%05d", g.common.Uint64()))
	case 5:
		var note string
		for range 1 + g.Intn(10) {
			note += g.words[g.common.Uint64()] + " "
		}
		return text(b, note)
	case 6:
		return append(b, 0x89, byte(g.Intn(20)))
	case 7:
		return text(b, []string{"Open", "Paid", "Shipped", "Cancelled"}[g.Intn(4)])
	case 8:
		return text(b, guid(g.bytes(16)))
	}
	return append(b, 0x85+2*byte(g.Intn(2)))
}

func (g *generator) bytes(n int) []byte {
	b := make([]byte, n)
	_, _ = g.Read(b) // It cannot fail.
	return b
}

func guid(b []byte) string {
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

// text appends a CharsNTextWithEndElement record.
func text(b []byte, s string) []byte {
	switch {
	case len(s) < 1<<8:
		b = append(b, 0x99, byte(len(s)))
	case len(s) < 1<<16:
		b = binary.LittleEndian.AppendUint16(append(b, 0x9b), uint16(len(s)))
	default:
		b = binary.LittleEndian.AppendUint32(append(b, 0x9d), uint32(len(s)))
	}
	return append(b, s...)
}

// element appends the start of an element with prefix b.
func element(b []byte, name string) []byte {
	return append(append(b, 0x5f, byte(len(name))), name...)
}
