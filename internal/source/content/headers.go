package content

import (
	"slices"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/body/busheader"
	"github.com/mqrescue/mqrescue/internal/body/withheld"
)

// Headers returns a message's service bus headers, or its JMS properties other
// than the null ones. Without m's body, those of a MassTransit envelope are missing.
// An error says why they could not be read to their end.
func (r *Reader) Headers(m *dump.Message) (busheader.Headers, error) {
	var headers busheader.Headers
	if summary, ok := withheld.Read(m.Extension); ok && m.Origin.Redacted && m.JMS == nil {
		headers.Bus = busheader.Bus(summary.Bus)
		for _, kept := range summary.Headers {
			headers.All = append(headers.All, busheader.Header{Name: kept.Name, Value: kept.Value})
		}
		return headers, nil
	}
	if m.JMS == nil {
		return r.finder.Headers(m.Label, m.Body, m.Extension)
	}
	for _, p := range m.JMS.Properties {
		if p.Type != "" {
			headers.All = append(headers.All, busheader.Header{Name: p.Name, Value: p.Value})
		}
	}
	return headers, nil
}

// MayComeFromBus reports whether any message of b can have a service bus's headers, in its body too.
func MayComeFromBus(b *dump.Block) bool {
	return slices.ContainsFunc(b.Rows(), func(row dump.Row) bool { return !row.Traits.WCF && !row.Traits.JMS })
}

// Failure is what a service bus recorded when it gave up on a message.
type Failure struct{ MessageType, Exception, FailedQueue string }

// Failed reports whether the headers show that it did.
func (f Failure) Failed() bool { return f.Exception != "" || f.FailedQueue != "" }

// Failure reads those headers. A message that has not failed has only its type.
func (r *Reader) Failure(m *dump.Message) Failure {
	headers, _ := r.Headers(m) // The message's traits report a fault.
	return Failure{headers.MessageType(), headers.Exception(), headers.FailedQueue()}
}

// Failures returns one for each row of b, or nil if no message can have failed. It reads no body.
func Failures(b *dump.Block) (failures []Failure, err error) {
	if !MayComeFromBus(b) {
		return nil, nil
	}
	var column dump.Column
	if err := b.ReadColumn(dump.Extensions, &column); err != nil {
		return nil, err
	}
	if len(column.Data) == 0 {
		if err := b.ReadColumn(dump.Labels, &column); err != nil || !busheader.MayBeInLabel(column.Data) {
			return nil, err
		}
	}
	err = Each(b, false, func(r *Reader, _ int, m *dump.Message) {
		m.Body = nil // so that the answer is the same for an input whose bodies are at hand
		failures = append(failures, r.Failure(m))
	})
	return failures, err
}
