//go:build windows && wine

package winetest

import (
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/windows/registry"

	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/internal/live/mqrt/mqrttest"
)

func TestDoctorAsksTheManagementInterface(t *testing.T) {
	m := newMachine(t)
	port, stop, err := mqrttest.Port{Service: m.service}.Listen(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer stop()
	m.send(must(m.service.Create(`.\private$\Orders`, "", true)), true, labelled("a")...)
	must(m.service.Create(`.\private$\idle`, "", false))
	doctor := func(queues ...string) []string {
		return append([]string{"doctor", "--port", fmt.Sprint(port), "--ack-listen", "127.0.0.1:0"}, queues...)
	}
	m.says(0, []string{"answers", "In use", "orders yes yes", "idle yes unknown"}, doctor(`127.0.0.1\private$\orders`, `127.0.0.1\private$\idle`)...)
	m.says(3, []string{"absent no unknown", "No such queue"}, doctor(`127.0.0.1\private$\absent`)...)
	m.env = []string{"MQRT_STANDIN_MODE=full"}
	m.says(3, []string{"5.0 GiB", "default quota"}, doctor("127.0.0.1")...)
	m.env = []string{"MQRT_STANDIN="}
	m.says(0, []string{"orders unknown unknown", "TCP ports 135"}, doctor(`127.0.0.1\private$\orders`)...)
	m.holds(`DIRECT=OS:.\private$\Orders`, "a")
}

func TestDoctorChecksThisMachine(t *testing.T) {
	m := newMachine(t)
	m.says(3, []string{"storage has room unknown", "registry"}, "doctor")

	// MSMQ's setup writes this value. The registry is that of the Wine prefix.
	key, _, err := registry.CreateKey(registry.LOCAL_MACHINE, `SOFTWARE\Microsoft\MSMQ\Parameters`, registry.SET_VALUE)
	storage := t.TempDir()
	if err != nil || key.SetStringValue("StoreReliablePath", storage) != nil {
		t.Fatal("cannot name the storage folder", err)
	}
	defer key.Close()
	defer key.DeleteValue("StoreReliablePath")
	m.says(0, []string{"service answers yes", "is stuck yes", "dead letters yes", "MB free", "MSMQ's storage yes", "through the MSMQ service", "local account"}, "doctor")
	if files := must(os.ReadDir(storage)); len(files) > 0 {
		t.Errorf("it wrote %v", files)
	}

	dead := labelled("dead")[0]
	dead.Journal, dead.TimeToReachQueue = mqrt.JournalDeadLetter, 0
	m.send(stuck, false, append(labelled("a"), dead)...)
	m.says(3, []string{"not connected to IP=192.0.2.1", "At least 1 message", "DEADLETTER"}, "doctor")
	m.env = []string{"MQRT_STANDIN="}
	m.says(3, []string{"Start-Service MSMQ", "dead letters unknown", "MB free"}, "doctor")
}
