package dump

import (
	"path/filepath"
	"testing"
	"time"
)

func TestRowExpiresByTheBusHeaderAndTheMessageKeepsItsTimers(t *testing.T) {
	deadline := time.Date(2024, 3, 1, 11, 0, 0, 0, time.UTC)
	m := Message{Expires: deadline.Add(time.Hour), Extension: []byte("<ArrayOfHeaderInfo>" +
		"<HeaderInfo><Key>NServiceBus.TimeSent</Key><Value>2024-03-01 10:00:00:000000 Z</Value></HeaderInfo>" +
		"<HeaderInfo><Key>NServiceBus.TimeToBeReceived</Key><Value>01:00:00</Value></HeaderInfo></ArrayOfHeaderInfo>")}
	path, inMemory := filepath.Join(t.TempDir(), "a.mqa"), NewBlock("", 0, []Message{m})
	check := func(b *Block, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		if got, err := b.Messages(); err != nil || b.Rows()[0].Expires != deadline.UnixMilli() || !got[0].Expires.Equal(m.Expires) {
			t.Errorf("%+v %+v %v", b.Rows(), got, err)
		}
	}
	check(inMemory, nil)
	w, err := Create(path, WriterOptions{})
	if err != nil || w.WriteBlock(inMemory) != nil || w.Close() != nil {
		t.Fatal("cannot write the archive", err)
	}
	r, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	for b, err := range r.Blocks() {
		check(b, err)
	}
}
