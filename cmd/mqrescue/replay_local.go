package main

import (
	"errors"

	"github.com/mqrescue/mqrescue/replay"
)

func localServiceRuns() bool { return false }

func newLocalTransport() (replay.LocalTransport, error) {
	return nil, errors.New("--transport local needs Windows with MSMQ installed; use --transport wire")
}
