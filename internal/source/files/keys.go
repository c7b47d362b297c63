package files

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/text/phrase"
)

// ownKeys are those that export writes.
var ownKeys = [...]string{
	"body", "extension", "id", "label", "destination", "response_queue", "admin_queue", "correlation_id", "state", "sent", "expires",
	"priority", "app_specific", "body_type", "class", "recoverable", "transactional", "acknowledged", "msmq", "jms", "origin",
	"via", "to", "action", otherOriginKey,
}

// keyInfo is what the spelling of a key means.
type keyInfo struct {
	spelling string
	// own is set for one of ownKeys, in any letter case. Otherwise alias is a place in aliases, or -1.
	own   string
	alias int
	// resembles is the own key that an unknown one may have been meant for.
	resembles string
}

func describeKey(spelling string) keyInfo {
	key := keyInfo{spelling: spelling, alias: -1}
	lower := strings.ToLower(strings.TrimSpace(spelling))
	if slices.Contains(ownKeys[:], lower) {
		key.own = lower
		return key
	}
	bare := withoutSeparators(lower)
	if key.alias = slices.IndexFunc(aliases[:], func(a alias) bool { return a.name == bare }); key.alias >= 0 {
		key.resembles = aliases[key.alias].yieldsTo
	} else if len(bare) <= 40 && !slices.Contains(harmlessKeys[:], bare) {
		key.resembles = resembledKey(bare)
	}
	return key
}

func withoutSeparators(key string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune("_- .", r) {
			return -1
		}
		return r
	}, key)
}

// harmlessKeys resemble properties, but a copy has no use for them.
var harmlessKeys = [...]string{"timetoreachqueue", "transactionstatusqueue", "destinationsymmetrickey", "senderversion", "attachsenderid"}

// keyParts are parts of a key that give its purpose away. The first that fits counts.
var keyParts = [...]struct{ part, key string }{
	{"respons", "response_queue"}, {"reply", "response_queue"}, {"admin", "admin_queue"}, {"dest", "destination"}, {"deadletter", "msmq"},
	{"queue", "destination"}, {"formatname", "destination"}, {"correlation", "correlation_id"}, {"bodytype", "body_type"},
	{"label", "label"}, {"prio", "priority"}, {"extension", "extension"}, {"expir", "expires"}, {"timeto", "expires"},
	{"recoverable", "recoverable"}, {"durable", "recoverable"}, {"persistent", "recoverable"}, {"transactional", "transactional"}, {"appspecific", "app_specific"},
	{"sentat", "sent"}, {"senton", "sent"}, {"sentdate", "sent"}, {"timesent", "sent"}, {"sendtime", "sent"},
	{"timestamp", "sent"}, {"msgid", "id"}, {"sender", "msmq"},
}

func resembledKey(bare string) string {
	for _, t := range keyParts {
		if strings.Contains(bare, t.part) {
			return t.key
		}
	}
	// Short words lie too close to one another for a slip to be told.
	isSlipOf := func(name string) bool { return len(name) >= 5 && phrase.Distance(bare, name) <= 1+len(name)/10 }
	for _, key := range ownKeys {
		if isSlipOf(withoutSeparators(key)) {
			return key
		}
	}
	for _, a := range aliases {
		if isSlipOf(a.name) {
			return a.yieldsTo
		}
	}
	return ""
}

// unreadKey is a key that was kept as it is, although it resembles one of ours.
type unreadKey struct{ spelling, resembles string }

// maxUnreadKeys keeps a file of ever new keys from burying the result.
const maxUnreadKeys = 20

// unreadKeys counts the messages of one file that have each.
type unreadKeys struct {
	file     string
	keys     []unreadKey
	messages [maxUnreadKeys]int
}

func (u *unreadKeys) add(keys []unreadKey) {
	for _, key := range keys {
		at := slices.Index(u.keys, key)
		if at < 0 && len(u.keys) < maxUnreadKeys {
			at, u.keys = len(u.keys), append(u.keys, key)
		}
		if at >= 0 {
			u.messages[at]++
		}
	}
}

func (u *unreadKeys) findings() (findings []dump.Finding) {
	for i, key := range u.keys {
		findings = append(findings, dump.Finding{Code: "key-not-read", Messages: u.messages[i], Text: fmt.Sprintf(
			"In %s, the key %q looks like a message property, but is only kept: a copy would go without it. If it stands for %q, give it that name, once in each record.",
			u.file, key.spelling, key.resembles)})
	}
	return findings
}
