package main

import (
	"encoding/binary"
	"fmt"
	"iter"
	"math"
	"math/rand"
	"strings"
	"time"

	"github.com/mqrescue/mqrescue/dump"
)

// notation holds the format strings of one way to write an order. Both take the same arguments.
type notation struct{ head, line, between, tail string }

var (
	asXML = notation{
		head: `<s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope" xmlns:a="http://www.w3.org/2005/08/addressing"><s:Header>` +
			`<a:Action s:mustUnderstand="1">http://tempuri.org/IOrderService/Submit</a:Action><a:MessageID>urn:uuid:%s</a:MessageID>` +
			`<a:To s:mustUnderstand="1">%s</a:To></s:Header><s:Body><Submit xmlns="http://tempuri.org/">` +
			`<order xmlns:b="http://schemas.datacontract.org/2004/07/Shop"><b:OrderNumber>%s</b:OrderNumber><b:Created>%s</b:Created>` +
			`<b:Customer><b:Id>%s</b:Id><b:Name>%s</b:Name><b:City>%s</b:City></b:Customer><b:Lines>`,
		line: `<b:OrderLine><b:LineNumber>%d</b:LineNumber><b:Sku>%s</b:Sku><b:Description>%s</b:Description><b:UnitPrice>%s</b:UnitPrice>` +
			`<b:Currency>EUR</b:Currency><b:Quantity>%d</b:Quantity><b:LineTotal>%.2f</b:LineTotal><b:DeliveryDate>%s</b:DeliveryDate></b:OrderLine>`,
		tail: `</b:Lines></order></Submit></s:Body></s:Envelope>`,
	}
	asJSON = notation{
		head:    `{"messageId":"%s","endpoint":"%s","orderNumber":"%s","created":"%s","customer":{"id":"%s","name":"%s","city":"%s"},"lines":[`,
		line:    `{"lineNumber":%d,"sku":"%s","description":"%s","unitPrice":%s,"currency":"EUR","quantity":%d,"lineTotal":%.2f,"deliveryDate":"%s"}`,
		between: ",",
		tail:    `]}`,
	}
)

// orderEndpoints returns the queues of the orders corpus, the busiest first. Every third takes JSON.
func orderEndpoints() (endpoints []endpoint) {
	for i := range addressCount {
		e := newEndpoint("TCP", fmt.Sprintf("192.0.2.%d", 100+i%addressesInUse), "orders")
		if i >= addressesInUse {
			e = newEndpoint("TCP", fmt.Sprintf("198.51.100.%d", 1+i%250), fmt.Sprintf("orders%03d", i))
		}
		e.json = i%3 == 2
		endpoints = append(endpoints, e)
	}
	return endpoints
}

// orders yields n repetitive orders of 2 to 20 KB, as WCF text XML or as JSON, in
// the manner of [generator.messages]. Changing the order of its random draws changes the corpus.
func orders(seed int64, n int) iter.Seq2[dump.Message, []byte] {
	return func(yield func(dump.Message, []byte) bool) {
		g := &generator{Rand: rand.New(rand.NewSource(seed))}
		syllables := strings.Fields("an ber cho da el fi gor ha in jo ka li mo ne or pe qui ra son ta ul vi wes")
		word := func(n int) string { return g.word(syllables, n) }
		var products [800]struct{ sku, name, price string }
		for i := range products {
			p := &products[i]
			p.sku, p.name, p.price = fmt.Sprintf("SKU-%06d", i*37), word(3)+" "+word(2)+" "+word(3), fmt.Sprintf("%.2f", g.Float64()*500)
		}
		var customers [2000]struct{ id, name, city string }
		for i := range customers {
			c := &customers[i]
			c.id, c.name, c.city = guid(g.bytes(16)), word(3)+" Ltd", word(2)
		}
		someProduct, someCustomer := rand.NewZipf(g.Rand, 1.1, 3, uint64(len(products)-1)), rand.NewZipf(g.Rand, 1.1, 3, uint64(len(customers)-1))
		someHost, endpoints := rand.NewZipf(g.Rand, 1.3, 1, addressesInUse-1), orderEndpoints()
		sender, sent := guid(g.bytes(16)), time.Unix(1.7e9, 0).UTC()
		for i := range n {
			to, c := endpoints[someHost.Uint64()], customers[someCustomer.Uint64()]
			number, id := fmt.Sprintf("ORD-%08d", g.Intn(1e8)), guid(g.bytes(16))
			sent = sent.Add(time.Duration(g.Intn(200)) * time.Millisecond)
			as, body := asJSON, []byte(nil)
			if !to.json {
				as, body = asXML, fmt.Appendf(nil, "\x00\x01\x00\x01\x04\x02%c%s\x03\x03", len(to.uri), to.uri)
			}
			body = fmt.Appendf(body, as.head, id, to.uri, number, sent.Format(time.RFC3339Nano), c.id, c.name, c.city)
			size, due := int(min(20000, max(2000, math.Exp(8.6+0.6*g.NormFloat64())))), sent.AddDate(0, 0, 3).Format(time.DateOnly)
			for line := 1; len(body) < size; line++ {
				if line > 1 {
					body = append(body, as.between...)
				}
				p := products[someProduct.Uint64()]
				body = fmt.Appendf(body, as.line, line, p.sku, p.name, p.price, 1+g.Intn(9), g.Float64()*3000, due)
			}
			m := dump.Message{
				ID: fmt.Sprintf(`%s\%d`, sender, i+1), Destination: to.formatName, Body: append(body, as.tail...),
				Sent: sent.Truncate(time.Second), Priority: dump.DefaultPriority, Recoverable: true,
			}
			if !yield(m, headOf(&m, []byte(sender[:16]), i+1)) {
				return
			}
		}
	}
}

// headOf returns what precedes m's body in the baselines' file: its size, time and id.
func headOf(m *dump.Message, sender []byte, number int) []byte {
	head := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint32(nil, uint32(len(m.Body))), uint64(m.Sent.Unix()))
	return binary.LittleEndian.AppendUint32(append(head, sender...), uint32(number))
}
