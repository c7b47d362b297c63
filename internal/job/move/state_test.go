package move

import (
	"testing"

	"github.com/mqrescue/mqrescue/internal/ledger/ledgertest"
)

func TestMain(m *testing.M) { ledgertest.Main(m) }
