package redact

import "testing"

func TestAnAddressLosesItsSecretsAndNothingElse(t *testing.T) {
	for address, want := range map[string]string{
		"https://svc:pw@cb.example/done?sig=1#x": "https://cb.example/done", "https://svc:p@s/s?w#d@cb.example/done": "https://cb.example/done",
		"amqp://token@[2001:db8::1]:5672/q": "amqp://[2001:db8::1]:5672/q", `DIRECT=HTTP://u:12@h/msmq\q?k`: `DIRECT=HTTP://h/msmq\q`,
		"http://u:@h": "http://h", "urn:do?sig=1": "urn:do", "https://h?mail=ann@example.com": "https://h",
		"orders@app1": "", "msmq://h:1801/orders@app1": "", `DIRECT=OS:h\private$\who?#1`: "", "Module!Server@Queue": "",
	} {
		if got := withoutSecrets(address); got != want && (want != "" || got != address) {
			t.Errorf("%s: got %s", address, got)
		}
	}
}
