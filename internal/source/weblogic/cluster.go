package weblogic

import (
	"context"
	"errors"
)

// Cluster is the servers of one domain. One that fails does not keep the others from being read.
type Cluster struct {
	Servers []*Server
	// Failed is told once of each server that fails.
	Failed func(url string, err error)
}

// Destinations lists what the servers host. It is an error if all of them fail.
func (c Cluster) Destinations(ctx context.Context) (all []Destination, err error) {
	failures := 0
	for _, server := range c.Servers {
		found, err := server.Destinations(ctx)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if err != nil {
			failures++
			c.Failed(server.url, err)
		}
		all = append(all, found...)
	}
	if failures == len(c.Servers) {
		return nil, errors.New("no Jolokia server could be read")
	}
	return all, nil
}

// Counts returns the counters of each destination. A server that has failed is not asked again.
func (c Cluster) Counts(ctx context.Context, destinations []Destination) ([]Counts, error) {
	all, failed := make([]Counts, len(destinations)), map[string]bool{}
	for i, d := range destinations {
		all[i] = Counts{-1, -1, -1}
		if failed[d.URL] {
			continue
		}
		counts, err := d.Counts(ctx)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if err != nil {
			failed[d.URL] = true
			c.Failed(d.URL, err)
		}
		all[i] = counts
	}
	return all, nil
}
