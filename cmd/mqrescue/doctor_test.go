package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/mqrescue/mqrescue/internal/job/doctor"
	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/internal/live/mqrt/mqrttest"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/mqqb"
	"github.com/mqrescue/mqrescue/reports"
)

//nolint:gochecknoinits // The scripts run this program as mqrescue, in which no name may reach a real name server.
func init() {
	if os.Getenv("MQRESCUE_TEST_NO_DNS") != "" {
		net.DefaultResolver.PreferGo = true
		net.DefaultResolver.Dial = func(context.Context, string, string) (net.Conn, error) { return nil, errors.New("no name server") }
	}
}

// TestDoctorScripts runs testdata/doctor. Each script has a /24 of loopback to itself.
func TestDoctorScripts(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.1.1:0")
	if err != nil {
		t.Skipf("this system has one loopback address: %v", err)
	}
	listener.Close()
	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join("testdata", "doctor"),
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("MQRESCUE_STATE", filepath.Join(env.WorkDir, "state"))
			env.Setenv("MQRESCUE_TEST_NO_DNS", "1")
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			service := mqrttest.New()
			service.Others = map[string]*mqrttest.Service{}
			env.Values[standInKey{}] = &standIn{Service: service}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": scriptExits, "approval": scriptTicketCode,
			"host": scriptHost, "untouched": scriptUntouched, "service": scriptService, "windows": scriptWindows,
		},
	})
}

// listenInScript gives all of a script's listeners one port, which is $PORT.
func listenInScript(ts *testscript.TestScript, ip string) *net.TCPListener {
	listener, err := net.Listen("tcp", net.JoinHostPort(ip, cmp.Or(ts.Getenv("PORT"), "0")))
	ts.Check(err)
	ts.Setenv("PORT", strconv.Itoa(int(mqqb.Endpoint(listener.Addr()).Port())))
	ts.Defer(func() { listener.Close() })
	return listener.(*net.TCPListener)
}

// scriptHost is "host IP KIND". KIND is refusing, rehearsal, silent, web, or else a name that the GUID is made from.
func scriptHost(ts *testscript.TestScript, _ bool, args []string) {
	kind := args[1]
	config := mqqb.Config{GUID: guidOfName(kind), Window: 64, Timeout: time.Minute, Refuse: func(msmq.GUID) bool { return kind == "refusing" }}
	if kind == "rehearsal" {
		config.GUID = mqqb.NewRehearsalGUID()
	}
	go mqqb.Serve(context.Background(), listenInScript(ts, args[0]), func(conn net.Conn) {
		switch kind {
		case "silent":
		case "web":
			_, _ = io.WriteString(conn, "HTTP/1.1 400 Bad Request\r\n\r\n")
		default:
			_, _ = mqqb.Accept(conn, config)
		}
		_, _ = io.Copy(io.Discard, conn)
	})
}

func guidOfName(name string) (g msmq.GUID) {
	copy(g[10:], name)
	return g
}

// scriptUntouched is "untouched IP": the script fails if that is dialled before it ends.
func scriptUntouched(ts *testscript.TestScript, _ bool, args []string) {
	listener := listenInScript(ts, args[0])
	ts.Defer(func() {
		_ = listener.SetDeadline(time.Now().Add(100 * time.Millisecond))
		if conn, err := listener.Accept(); err == nil {
			conn.Close()
			ts.Fatalf("%s was dialled", args[0])
		}
	})
}

type standInKey struct{}

// standIn is a script's imitation of Windows.
type standIn struct {
	*mqrttest.Service
	localAccount bool
}

// scriptService is "service HOST SETTING [VALUE]". It sets up the stand-in of a host's MSMQ, where . is this machine.
func scriptService(ts *testscript.TestScript, _ bool, args []string) {
	here := ts.Value(standInKey{}).(*standIn)
	s, value := here.Service, args[len(args)-1]
	if args[0] != "." {
		s = cmp.Or(here.Others[args[0]], mqrttest.New())
		here.Others[args[0]] = s
	}
	number, _ := strconv.ParseInt(value, 10, 64)
	switch args[1] {
	case "idle":
		s.Queue(value)
	case "holds":
		s.Put(s.Queue(value), mqrt.NewMessage())
	case "transactional":
		s.Queue(value).Status.Transactional = "YES"
	case "bytes":
		s.Bytes = number
	case "free":
		s.Disk.Free = number
	case "read-only":
		s.Disk.Writable = false
	case "id":
		s.ID = guidOfName(value)
	case "local-account":
		here.localAccount = true
	case "offline":
		s.Offline = true
	case "node":
		s.NodeOfCluster = true
	case "fails":
		s.Before = func(call string) error {
			if strings.Contains(value, call) {
				return mqrt.ErrAccessDenied
			}
			return nil
		}
	case "hangs":
		end := make(chan error)
		ts.Defer(func() { close(end) })
		s.Before = func(string) error { return <-end }
	default:
		ts.Fatalf("no setting %s", args[1])
	}
}

// scriptWindows is "windows CODE ARG...": doctor with the stand-in. The code of a saved change is $CODE.
func scriptWindows(ts *testscript.TestScript, _ bool, args []string) {
	here := ts.Value(standInKey{}).(*standIn)
	port, _ := strconv.Atoi(cmp.Or(ts.Getenv("PORT"), "1801"))
	o := doctorOptions{report: reportOptions{format: reports.FormatText}, Options: doctor.Options{
		Port: port, Timeout: 3 * time.Second, Service: here.Service, LocalAccount: here.localAccount,
	}}
	if port != msmq.Port {
		o.AckListen = netip.MustParseAddrPort("127.0.0.1:0")
	}
	if len(args) > 1 && filepath.Ext(args[1]) == ".mqa" {
		args[1], o.approved = ts.MkAbs(args[1]), ts.Getenv("CODE")
	}
	a := &app{stdout: ts.Stdout(), stderr: ts.Stderr()}
	ts.Check(runDoctor(context.Background(), a, o, args[1:]))
	if a.unfinished.Load() != (args[0] == "3") {
		ts.Fatalf("the exit code is not %s", args[0])
	}
}

// scriptTicketCode sets $CODE to the approval code in the last command's JSON.
func scriptTicketCode(ts *testscript.TestScript, _ bool, _ []string) {
	var ticket struct{ Approval string }
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &ticket))
	ts.Setenv("CODE", ticket.Approval)
}
