package jolokia

import (
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func client(t *testing.T, url, password string, roots *x509.CertPool) *Client {
	t.Helper()
	u, err := ParseURL(url)
	if err != nil {
		t.Fatal(err)
	}
	return NewClient(u, Options{User: "weblogic", Password: password, RootCAs: roots})
}

func guarded(w http.ResponseWriter, r *http.Request) {
	if user, password, _ := r.BasicAuth(); user != "weblogic" || password != "sesame" || r.Method != http.MethodPost {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	_, _ = io.WriteString(w, `{"status":200,"value":"9007199254740993"}`)
}

func TestLoginOverVerifiedTLS(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(guarded))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	var n Long
	if err := client(t, server.URL, "sesame", roots).Call(t.Context(), Read("a:b=c", "N"), &n); err != nil || n != 9007199254740993 {
		t.Errorf("got %d, %v", n, err)
	}
	if err := client(t, server.URL, "wrong", roots).Call(t.Context(), Request{}, nil); !errors.Is(err, ErrLogin) {
		t.Errorf("wrong password: %v", err)
	}
	if err := client(t, server.URL, "sesame", x509.NewCertPool()).Call(t.Context(), Request{}, nil); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("unknown authority: %v", err)
	}
}

func TestRedirects(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect to another server was followed") }))
	defer elsewhere.Close()
	pages := http.NewServeMux()
	pages.HandleFunc("/jolokia/", guarded)
	pages.Handle("/away", http.RedirectHandler(elsewhere.URL+"/away/?token=hidden", http.StatusTemporaryRedirect))
	pages.HandleFunc("/console", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>") })
	server := httptest.NewServer(pages)
	defer server.Close()
	for path, want := range map[string]string{"/jolokia": "", "/away": "/away/, which is not followed", "/console": "not Jolokia's JSON", "/none": "Jolokia 1.7.2"} {
		err := client(t, server.URL+path, "sesame", nil).Call(t.Context(), Request{}, nil)
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
}

func TestURLErrorsKeepSecrets(t *testing.T) {
	for _, url := range []string{
		"http://u:sesame@a.example/j", "http://u:sesame/x@a.example/", "u:sesame@a.example", "http://u:sesame/", "http://a.example/j?password=sesame",
		"t3://a.example:7001", "a.example:7001", "file:///sesame",
	} {
		if _, err := ParseURL(url); err == nil || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%s: %v", url, err)
		}
	}
}

func FuzzKey(f *testing.F) {
	f.Add("a,b=\"c\\\n*")
	f.Fuzz(func(t *testing.T, value string) {
		quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "*", `\*`).Replace(value)
		mbean := `com.bea:XName=1,Name="` + quoted + `",Type=T`
		if Key(mbean, "Name") != value || Key(mbean, "Type") != "T" || len(Key(value, "Name")) > len(value) {
			t.Fatalf("%s has the name %q", mbean, Key(mbean, "Name"))
		}
	})
}
