package weblogic

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/internal/text/phrase"
)

// match picks the destinations that a name stands for. The module may be left out where only one has such a queue.
func match(all []Destination, name string) ([]Destination, error) {
	var matched []Destination
	for _, d := range all {
		if slices.Contains([]string{d.Name, d.Queue(), withoutModule(d.Name), withoutModule(d.Queue())}, name) {
			matched = append(matched, d)
		}
	}
	switch queues := queueNames(matched); {
	case len(queues) == 1:
		return matched, nil
	case len(queues) > 1:
		return nil, fmt.Errorf("several modules have a destination named %q; give one of %s", name, listNames(queues))
	case len(all) == 0:
		return nil, errors.New("the agent shows no JMS destination; use a server that hosts a JMS server, and if its log has warning BEA-141277, deploy Jolokia as a WAR")
	}
	queues := queueNames(all)
	alike := slices.DeleteFunc(slices.Clone(queues), func(queue string) bool {
		return !strings.Contains(strings.ToLower(queue), strings.ToLower(name[strings.LastIndexAny(name, "!@/")+1:]))
	})
	if len(alike) > 0 {
		queues = alike
	}
	return nil, fmt.Errorf("no destination is named %q; give its name in the JMS module, not its JNDI name, such as %s", name, listNames(queues))
}

func withoutModule(name string) string { return name[strings.IndexByte(name, '!')+1:] }

func queueNames(destinations []Destination) []string {
	names := make([]string, len(destinations))
	for i, d := range destinations {
		names[i] = d.Queue()
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func listNames(names []string) string { return phrase.Some(names, 10) }
