package jolokia

import (
	"errors"
	"testing"
)

// Nothing here is dialled.
func TestAPasswordCrossesNoNetworkReadable(t *testing.T) {
	for text, refused := range map[string]bool{
		"http://192.0.2.1/jolokia": true, "HTTP://localhost.example/jolokia": true, "https://192.0.2.1/jolokia": false,
		"http://127.0.0.1:7001/jolokia": false, "http://[::1]/jolokia": false, "http://LOCALHOST/jolokia": false,
	} {
		u, err := ParseURL(text)
		if err != nil {
			t.Fatal(err)
		}
		if err := (Options{User: "u"}).Check(u); errors.Is(err, ErrPlainHTTP) != refused {
			t.Errorf("%s: %v", text, err)
		}
		if err := errors.Join(Options{}.Check(u), Options{User: "u", AllowHTTP: true}.Check(u)); err != nil {
			t.Errorf("%s, with no password or with leave: %v", text, err)
		}
	}
}
