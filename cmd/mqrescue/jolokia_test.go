package main

import (
	"bytes"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

// memberAgent stands in for Jolokia on one server of a cluster. It wants a
// login, and has one message in its member of Orders!In.
func memberAgent(member string, cursors *atomic.Int32) http.HandlerFunc {
	row := `{"Handle":1,"State":32,"MessageXMLText":"<WLJMSMessage><Body><Text>` + member + `</Text></Body></WLJMSMessage>"}`
	answer := func(request string) string {
		value := "null"
		switch has := func(text string) bool { return strings.Contains(request, text) }; {
		case has(`"search"`) && !has(`"path"`):
			value = `["com.bea:Name=Orders!` + member + `@In,ServerRuntime=` + member + `,Type=JMSDestinationRuntime"]`
		case has("getMessages("):
			value = fmt.Sprintf(`"cursor %d"`, cursors.Add(1))
		case has("closeCursor"):
			cursors.Add(-1)
		case has("getCursorSize"), has("Count"):
			value = "1"
		case has("getItems"):
			value = "[" + row + "]"
		case has("getMessage("):
			value = row
		}
		return `{"status":200,"value":` + value + "}"
	}
	return func(w http.ResponseWriter, r *http.Request) {
		switch user, password, _ := r.BasicAuth(); {
		case password != "open sesame":
			w.WriteHeader(http.StatusUnauthorized)
			return
		case user != "operator":
			w.WriteHeader(http.StatusForbidden)
			return
		case r.URL.Path == "/strict" && r.Header.Get("Origin") != "https://admin.example":
			_, _ = io.WriteString(w, `{"status":403,"error":"java.lang.Exception : Origin null is not allowed to call this agent"}`)
			return
		}
		body, _ := io.ReadAll(r.Body)
		var batch []json.RawMessage
		if json.Unmarshal(body, &batch) != nil {
			_, _ = io.WriteString(w, answer(string(body)))
			return
		}
		var replies []string
		for _, request := range batch {
			replies = append(replies, answer(string(request)))
		}
		_, _ = io.WriteString(w, "["+strings.Join(replies, ",")+"]")
	}
}

func TestJolokiaCluster(t *testing.T) {
	var cursors atomic.Int32
	plain, secure := httptest.NewServer(memberAgent("JMS1", &cursors)), httptest.NewUnstartedServer(memberAgent("JMS2", &cursors))
	defer plain.Close()
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()
	t.Chdir(t.TempDir())
	t.Setenv(userVariable, "operator")
	for name, content := range map[string][]byte{
		"ca.pem":   pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}),
		"password": []byte("\xef\xbb\xbfopen sesame\r\n"),
	} {
		if err := os.WriteFile(name, content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	both := "--jolokia " + plain.URL + " --jolokia " + secure.URL
	dump := "dump --format json --force -o a.mqa --queue Orders!In "
	for _, c := range []struct {
		password, args string
		code           int
		want           []string
	}{
		{"wrong", dump + both + " --ca-file ca.pem", exitFailed, []string{"refused the login", passwordVariable}},
		{"open sesame", dump + "--user guest --jolokia " + plain.URL, exitFailed, []string{"HTTP 403", "role 'jolokia'"}},
		{"open sesame", dump + "--jolokia " + plain.URL + "/strict", exitFailed, []string{"--jolokia-origin"}},
		{"open sesame", dump + "--jolokia-origin admin.example --jolokia " + plain.URL + "/strict", exitFailed, []string{"a scheme and a host"}},
		{"open sesame", dump + "--jolokia-origin https://admin.example/ --jolokia " + plain.URL + "/strict", exitIncomplete, []string{`"messages": 1`, "only one server"}},
		{"", dump + both, exitFailed, []string{"no terminal"}},
		{"", dump + "--jolokia http://operator:sesame@127.0.0.1/", exitFailed, []string{"must not hold"}},
		{"", dump + both + " --user operator:sesame", exitFailed, []string{"must not hold"}},
		{"open sesame", dump + "--queue Out --jolokia " + plain.URL, exitFailed, []string{`no destination is named "Out"`, "Orders!In"}},
		{"open sesame", dump + both, exitIncomplete, []string{`"messages": 1`, "--ca-file", "server-failed"}},
		{"open sesame", dump + both + " --ca-file ca.pem --where JMS_BEA_State='visible'", exitDone, []string{`"messages": 0,`}},
		{"open sesame", "dump --force -o a.mqa --queue JMS1@In --ca-file ca.pem " + both, exitDone, []string{"server-without-queue"}},
		{"wrong", dump + both + " --jolokia " + plain.URL + "/ --ca-file ca.pem --password-file password", exitDone, []string{`"messages": 2`, "Orders!JMS1@In, Orders!JMS2@In"}},
		{"open sesame", "queues --format csv --ca-file ca.pem " + both, exitDone, []string{"Orders!JMS1@In", "Orders!JMS2@In"}},
		{"", "export a.mqa", exitDone, []string{`"state":"delayed"`, `"queue":"Orders!JMS2@In"`}},
		{"", "verify a.mqa --format json", exitDone, []string{"--password-file"}},
	} {
		t.Setenv(passwordVariable, c.password)
		var output bytes.Buffer
		code := run(t.Context(), strings.Fields(c.args), strings.NewReader(""), &output, &output)
		for _, want := range c.want {
			if code != c.code || !strings.Contains(output.String(), want) {
				t.Errorf("%s: exit code %d, want %d and %s\n%s", c.args, code, c.code, want, &output)
			}
		}
		if leftovers, _ := filepath.Glob("*.partial"); strings.Contains(output.String(), "sesame") || cursors.Load() != 0 || len(leftovers) > 0 {
			t.Errorf("%s showed the password, or left %d cursors or the files %v\n%s", c.args, cursors.Load(), leftovers, &output)
		}
	}
}
