package samples

import (
	"bytes"
	"flag"
	"os"
	"testing"

	"github.com/mqrescue/mqrescue/internal/body/wcf"
)

var update = flag.Bool("update", false, "write the sample files again")

func TestReadyFilesMatchTheGenerator(t *testing.T) {
	all, err := Files()
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range all {
		if *update {
			if err := os.WriteFile(name, content, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if ready, err := os.ReadFile(name); err != nil || !bytes.Equal(ready, content) {
			t.Errorf("%s differs from the generator's output (%v); run: go test ./samples -update", name, err)
		}
	}
}

// The demo's commentary depends on these numbers.
func TestIncident(t *testing.T) {
	var parser wcf.Parser
	var framed, signed, transportSigned, transactional int
	for i := range 3 * messagesPerSender {
		m := incidentMessage(i)
		found := parser.Parse(m.Body)
		if found.Undecodable != "" {
			t.Errorf("%s: %s", m.Label, found.Undecodable)
		}
		for count, is := range map[*int]bool{&framed: found.WCF, &signed: found.Signed, &transportSigned: m.TransportSigned(), &transactional: m.Transactional} {
			if is {
				*count++
			}
		}
	}
	if framed != 96 || signed != 1 || transportSigned != 96 || transactional != 96 {
		t.Errorf("%d WCF, %d signed, %d signed by MSMQ, %d transactional", framed, signed, transportSigned, transactional)
	}
}
