package files

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/text/charset"
	"github.com/mqrescue/mqrescue/internal/text/jsonscan"
)

// alias is another name for a property: System.Messaging's, or ours in another spelling.
type alias struct {
	// name is in lower case, without separators.
	name string
	// yieldsTo is our own key for the property. Where a record has both, the alias is kept as an unknown key.
	yieldsTo string
	set      func(m *dump.Message, value []byte) error
}

// aliases are applied in this order, since a body's text needs its type, and a lifetime the time of sending.
var aliases = [...]alias{
	{"messageid", "id", sameAs("id")},
	{"bodytype", "body_type", sameAs("body_type")},
	{"appspecific", "app_specific", sameAs("app_specific")},
	{"senttime", "sent", sameAs("sent")},
	{"bodytext", "body", setBodyText},
	{"bodystream", "body", sameAs("body")},
	{"correlationid", "correlation_id", setCorrelationID},
	{"destinationqueue", "destination", queueIn(func(m *dump.Message) *string { return &m.Destination })},
	{"responsequeue", "response_queue", queueIn(func(m *dump.Message) *string { return &m.ResponseQueue })},
	{"administrationqueue", "admin_queue", queueIn(func(m *dump.Message) *string { return &m.AdminQueue })},
	{"adminqueue", "admin_queue", queueIn(func(m *dump.Message) *string { return &m.AdminQueue })},
	{"acknowledgment", "class", sameAs("class")},
	{"transactionid", "transactional", setTransactionID},
	{"isfirstintransaction", "transactional", setInTransaction},
	{"islastintransaction", "transactional", setInTransaction},
	{"timetobereceived", "expires", setTimeToBeReceived},
	{"acknowledgetype", "msmq", detail(acknowledgeTypes, func(d *dump.MSMQ, v uint8) { d.Acknowledge = v })},
	{"usedeadletterqueue", "msmq", detail(boolean, func(d *dump.MSMQ, v bool) { d.DeadLetter = v })},
	{"usejournalqueue", "msmq", detail(boolean, func(d *dump.MSMQ, v bool) { d.Journal = v })},
	{"usetracing", "msmq", detail(boolean, func(d *dump.MSMQ, v bool) { d.Trace = v })},
	{"authenticated", "msmq", detail(boolean, func(d *dump.MSMQ, v bool) { d.Authenticated = v })},
	// The service has decrypted the body. MQMSG_PRIV_LEVEL_BODY_BASE is what this property stands for.
	{"useencryption", "msmq", detail(boolean, func(d *dump.MSMQ, _ bool) { d.PrivacyLevel = 1 })},
	{"senderid", "msmq", detail(senderID, func(d *dump.MSMQ, v string) { d.SenderID, d.SenderIDType = []byte(v), 1 })},
	{"sendercertificate", "msmq", detail(binaryText, func(d *dump.MSMQ, v string) { d.SenderCertificate = []byte(v) })},
	{"digitalsignature", "msmq", detail(binaryText, func(d *dump.MSMQ, v string) { d.Signature = []byte(v) })},
}

func sameAs(key string) func(*dump.Message, []byte) error {
	return func(m *dump.Message, value []byte) error {
		changed := *m
		err := setField(&changed, key, value)
		if err == nil {
			*m = changed
		}
		return err
	}
}

// detail sets one of the less common properties, unless the value is the default.
func detail[T comparable](read func([]byte) (T, error), set func(*dump.MSMQ, T)) func(*dump.Message, []byte) error {
	return func(m *dump.Message, value []byte) error {
		var zero T
		v, err := read(value)
		if err == nil && v != zero {
			if m.MSMQ == nil {
				m.MSMQ = new(dump.MSMQ)
			}
			set(m.MSMQ, v)
		}
		return err
	}
}

func binaryText(value []byte) (string, error) {
	b, err := binary(value)
	return string(b), err
}

// senderID takes only a SID: revision 1, a count, an authority of six bytes, and that many numbers.
func senderID(value []byte) (string, error) {
	id, err := binaryText(value)
	if err == nil && id != "" && (len(id) < 8 || id[0] != 1 || len(id) != 8+4*int(id[1])) {
		return "", errors.New("is not a SID in its binary form")
	}
	return id, err
}

// The body types under which ActiveXMessageFormatter stores a string, in UTF-16.
const bodyTypeBSTR, bodyTypeWideString = 8, 31

func setBodyText(m *dump.Message, value []byte) error {
	s, err := text(value)
	if err == nil && (m.BodyType == bodyTypeBSTR || m.BodyType == bodyTypeWideString) {
		s = string(charset.UTF16LE.AppendEncoded(nil, []byte(s)))
	}
	if s != "" {
		m.Body = []byte(s)
	}
	return err
}

// isNoID tells what System.Messaging shows for an id that is not set.
func isNoID(id string) bool {
	parsed, err := msmq.ParseMessageID(id)
	return id == "" || err == nil && parsed == msmq.MessageID{}
}

func setCorrelationID(m *dump.Message, value []byte) error {
	id, err := text(value)
	if err != nil || isNoID(id) {
		return err
	}
	changed := *m
	changed.CorrelationID = id
	if settleCorrelationID(&changed) != nil {
		return errors.New(`must be 40 hex digits or GUID\number for an MSMQ message`)
	}
	*m = changed
	return nil
}

func setTransactionID(m *dump.Message, value []byte) error {
	id, err := text(value)
	if _, idErr := msmq.ParseMessageID(id); err == nil && id != "" && idErr != nil {
		return errNotThatProperty
	}
	m.Transactional = m.Transactional || !isNoID(id)
	return err
}

func setInTransaction(m *dump.Message, value []byte) error {
	in, err := boolean(value)
	m.Transactional = m.Transactional || in
	return err
}

// queueIn reads a path, a format name, or the MessageQueue object that holds one.
func queueIn(field func(*dump.Message) *string) func(*dump.Message, []byte) error {
	return func(m *dump.Message, value []byte) error {
		for _, key := range [...]string{"FormatName", "Path"} {
			if inner := memberOf(value, key); len(inner) > len(`""`) && inner[0] == '"' {
				value = inner
			}
		}
		name, err := text(value)
		if err != nil || name == "System.Messaging.MessageQueue" {
			return errors.New("does not hold the queue's name; export its FormatName")
		}
		if prefix, rest, _ := strings.Cut(name, ":"); strings.EqualFold(prefix, "FormatName") {
			name = strings.TrimSpace(rest)
		}
		*field(m) = name
		return nil
	}
}

// memberOf returns nil unless value is an object with that key.
func memberOf(value []byte, key string) []byte {
	for o := jsonscan.Members(value); o.Next(); {
		if strings.EqualFold(string(o.Key), key) {
			return o.Value()
		}
	}
	return nil
}

// setTimeToBeReceived counts from the time of sending. A peek gives the time that was
// left, so the message may be taken for expired too early, but never too late.
func setTimeToBeReceived(m *dump.Message, value []byte) error {
	seconds, err := timeSpan(value)
	switch {
	case err != nil || seconds >= math.MaxUint32:
		return err
	case m.Sent.IsZero():
		return errors.New("has no SentTime to count from; export that too")
	}
	m.Expires = m.Sent.Add(time.Duration(seconds) * time.Second)
	return nil
}

// timeSpan reads the seconds of a TimeSpan, as an object or as [d.]hh:mm:ss.
func timeSpan(value []byte) (seconds float64, err error) {
	if total := memberOf(value, "TotalSeconds"); total != nil && json.Unmarshal(total, &seconds) == nil && seconds >= 0 {
		return seconds, nil
	}
	parts := timeSpanPattern().FindSubmatch(value)
	if parts == nil {
		return 0, fmt.Errorf("is %.40s, which is not a TimeSpan such as 1.00:00:00", value)
	}
	for i, unit := range [...]float64{24 * 60 * 60, 60 * 60, 60, 1} {
		n, _ := strconv.ParseFloat(string(parts[i+1]), 64) // Absent days are none.
		seconds += n * unit
	}
	return seconds, nil
}

var timeSpanPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^"(?:(\d{1,9})\.)?(\d\d):(\d\d):(\d\d)(?:\.\d+)?"$`)
})

// dotNetDate reads /Date(milliseconds)/. A zone after the number says only how it was shown.
func dotNetDate(s string) (time.Time, bool) {
	inner, opened := strings.CutPrefix(s, "/DATE(")
	inner, closed := strings.CutSuffix(inner, ")/")
	if !opened || !closed {
		return time.Time{}, false
	}
	if zone := strings.LastIndexAny(inner, "+-"); zone > 0 && zone == len(inner)-len("+0100") {
		inner = inner[:zone]
	}
	ms, err := strconv.ParseInt(inner, 10, 64)
	t := time.UnixMilli(ms).UTC()
	return t, err == nil && t.Year() >= 0 && t.Year() <= 9999
}

// named replaces the name of a value of one of System.Messaging's enumerations by its number.
func named(value []byte, number func(name string) (int, bool)) []byte {
	if value = unwrapped(value); len(value) == 0 || value[0] != '"' {
		return value
	}
	sum := 0
	for name := range strings.SplitSeq(strings.ToLower(string(unquote(value))), ",") {
		n, known := number(strings.TrimSpace(name))
		if !known {
			return value
		}
		sum |= n
	}
	return strconv.AppendInt(nil, int64(sum), 10)
}

func priorityNamed(name string) (int, bool) {
	n := slices.Index([]string{"lowest", "verylow", "low", "normal", "abovenormal", "high", "veryhigh", "highest"}, name)
	return n, n >= 0
}

func classNamed(name string) (int, bool) {
	class, known := map[string]msmq.Class{
		"none": msmq.ClassNormal, "reachqueue": msmq.ClassReachQueue, "receive": msmq.ClassReceived,
		"baddestinationqueue": msmq.NackBadQueue, "purged": msmq.NackDeleted, "reachqueuetimeout": msmq.NackReachQueueTimeout,
		"queueexceedmaximumsize": msmq.NackQuota, "accessdenied": msmq.NackAccessDenied, "hopcountexceeded": msmq.NackHopCount,
		"badsignature": msmq.NackBadSignature, "badencryption": msmq.NackBadEncryption, "couldnotencrypt": 0x8008,
		"nottransactionalqueue": msmq.NackNotTransactionalQueue, "nottransactionalmessage": msmq.NackNotTransactionalMessage,
		"queuedeleted": msmq.NackQueueDeleted, "queuepurged": msmq.NackQueuePurged, "receivetimeout": msmq.NackReceiveTimeout,
	}[name]
	return int(class), known
}

func acknowledgeTypes(value []byte) (uint8, error) {
	return number[uint8](named(value, func(name string) (int, bool) {
		flags, known := map[string]int{
			"none": 0, "positivearrival": 1, "positivereceive": 2, "notacknowledgereachqueue": 4, "fullreachqueue": 5,
			"negativereceive": 8, "notacknowledgereceive": 12, "fullreceive": 14,
		}[name]
		return flags, known
	}), 15)
}
