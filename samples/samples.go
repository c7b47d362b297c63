// Package samples makes the sample files of the demo, the README and the runbooks.
//
// They are made up: every address is reserved for documentation, and the same
// bytes come out each time. The copies in this folder are kept equal to the
// generator's output by a test; "go test ./samples -update" writes them again.
package samples

import (
	"bytes"
	"fmt"
)

// Files returns the content of each sample by its file name: incident.pcap,
// backlog.jsonl and hosts.csv.
func Files() (map[string][]byte, error) {
	var capture, backlog bytes.Buffer
	if err := writeIncident(&capture); err != nil {
		return nil, fmt.Errorf("making the sample capture: %w", err)
	}
	if err := writeBacklog(&backlog); err != nil {
		return nil, fmt.Errorf("making the sample backlog: %w", err)
	}
	return map[string][]byte{
		"incident.pcap": capture.Bytes(),
		"backlog.jsonl": backlog.Bytes(),
		"hosts.csv":     []byte(hostsSheet),
	}, nil
}

// hostsSheet moves every old host of the other two samples.
const hostsSheet = "Server,Old IP,New IP,Wave\r\n" +
	"orders,192.0.2.10,198.51.100.110,1\r\n" +
	"billing,192.0.2.11,198.51.100.111,2\r\n" +
	"shipping,192.0.2.12,198.51.100.112,2\r\n"

func formatName(host, queue string) string { return `DIRECT=TCP:` + host + `\private$\` + queue }

func uri(host, queue string) string { return "net.msmq://" + host + "/private/" + queue }
