package source_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/mqrescue/mqrescue/dump/source"
	"github.com/mqrescue/mqrescue/replay"
	"github.com/mqrescue/mqrescue/replay/rewrite"
	"github.com/mqrescue/mqrescue/samples"
)

// This rescues the invoices of the sample capture, which were sent to a host that
// has moved. The receiver is at 127.0.0.1, on the port that RECEIVER_PORT names.
// To try it without MSMQ, run: mqrescue listen -o got.mqa
func Example() {
	ctx := context.Background()
	folder, capture := writeSampleCapture()
	defer os.RemoveAll(folder)

	in, err := source.Open(ctx, []string{capture}, source.Options{Where: "queue LIKE '%billing'"})
	check(err)
	defer in.Close()

	sheet, err := rewrite.ReadSheet("hosts.csv", strings.NewReader("Old IP,New IP\n192.0.2.10,127.0.0.1\n"), rewrite.SheetOptions{})
	check(err)
	rewriter, err := rewrite.New(nil, rewrite.Options{Sheets: []rewrite.Sheet{sheet}})
	check(err)
	fixed := filepath.Join(folder, "fixed.mqa")
	summary, err := rewriter.Archive(fixed, in, rewrite.ArchiveOptions{})
	check(err)
	for _, hint := range in.Hints() {
		fmt.Println("hint:", hint)
	}
	fmt.Println("messages:", summary.Messages, "refused:", summary.Refused)

	port, _ := strconv.Atoi(os.Getenv("RECEIVER_PORT")) // Zero means MSMQ's own, 1801.
	report, err := replay.Run(ctx, fixed, replay.Options{
		Allow: []string{"127.0.0.1"}, Port: port, AckListen: "127.0.0.1:0",
		Renew:   true, // Their day of life is long over.
		Execute: true,
	})
	check(err)
	fmt.Println("confirmed:", report.Confirmed, "complete:", report.Complete())
	for outcome, err := range report.Outcomes() {
		check(err)
		if outcome.State != "confirmed" {
			fmt.Println("message", outcome.Number, "is", outcome.State+":", outcome.Reason)
		}
	}
	// Output:
	// messages: 24 refused: 0
	// confirmed: 24 complete: true
}

func writeSampleCapture() (folder, capture string) {
	files, err := samples.Files()
	check(err)
	folder, err = os.MkdirTemp("", "rescue")
	check(err)
	capture = filepath.Join(folder, "incident.pcap")
	check(os.WriteFile(capture, files["incident.pcap"], 0o600))
	return folder, capture
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
