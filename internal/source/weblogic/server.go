package weblogic

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/mqrescue/mqrescue/internal/source/weblogic/jolokia"
)

const destinationPattern = "com.bea:Type=JMSDestinationRuntime,*"

// Server is a WebLogic server on which Jolokia is deployed. It is not safe for
// concurrent use.
type Server struct {
	url, host string
	client    *jolokia.Client
	pauses    []time.Duration
}

// NewServer checks an agent's URL and connects to nothing. A URL that holds
// credentials is refused, because URLs go into archives and error messages.
func NewServer(url string, o jolokia.Options) (*Server, error) {
	u, err := jolokia.ParseURL(url)
	if err == nil {
		err = o.Check(u)
	}
	if err != nil {
		return nil, err
	}
	return &Server{url: u.String(), host: u.Host, client: jolokia.NewClient(u, o), pauses: defaultPauses}, nil
}

// Destination is a queue, a topic, or one member of a distributed queue.
type Destination struct {
	// Name is Module!Queue, or Module!JMSServer@Queue for a member.
	Name string
	// URL is the agent's. Server and JMSServer are WebLogic's own names.
	URL, Server, JMSServer string

	agent *Server
	mbean string
}

// Queue returns Module!Queue, which all members of a distributed queue share.
func (d Destination) Queue() string {
	module := strings.IndexByte(d.Name, '!') + 1
	member := strings.LastIndexByte(d.Name[module:], '@') + 1
	return d.Name[:module] + d.Name[module+member:]
}

// Destinations lists what the server hosts, by name.
func (s *Server) Destinations(ctx context.Context) ([]Destination, error) {
	var mbeans []string
	err := s.retry(ctx, func() (err error) {
		mbeans, err = s.client.Search(ctx, destinationPattern)
		return err
	})
	if err != nil {
		return nil, err
	}
	destinations := make([]Destination, len(mbeans))
	for i, mbean := range mbeans {
		destinations[i] = Destination{
			Name: jolokia.Key(mbean, "Name"), URL: s.url,
			Server: jolokia.Key(mbean, "ServerRuntime"), JMSServer: jolokia.Key(mbean, "JMSServerRuntime"),
			agent: s, mbean: mbean,
		}
	}
	slices.SortStableFunc(destinations, func(a, b Destination) int { return strings.Compare(a.Name, b.Name) })
	return destinations, nil
}

// Counts are a destination's own counters. One that it does not report is -1.
type Counts struct {
	// Current messages are visible to consumers, and Pending ones are not.
	Current, Pending, Consumers int64
}

// Counts reads the counters without opening a cursor.
func (d Destination) Counts(ctx context.Context) (Counts, error) {
	counts := Counts{-1, -1, -1}
	replies, err := d.agent.readBatch(ctx, []jolokia.Request{
		jolokia.Read(d.mbean, "MessagesCurrentCount"),
		jolokia.Read(d.mbean, "MessagesPendingCount"),
		jolokia.Read(d.mbean, "ConsumersCurrentCount"),
	})
	if err != nil {
		return counts, err
	}
	for i, count := range [...]*int64{&counts.Current, &counts.Pending, &counts.Consumers} {
		if n := jolokia.Long(-1); replies[i].Decode(&n) == nil {
			*count = int64(n)
		}
	}
	return counts, nil
}
