package jolokia

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

const (
	// MaxMBeans bounds the names that one search returns.
	MaxMBeans = 100_000
	// objectLimit stands for whatever Jolokia's maxObjects cut from a reply.
	objectLimit = "[Object limit exceeded]"
)

var (
	errNotJolokia = errors.New("the reply is not Jolokia's JSON; check that the URL is the agent's, usually ending in /jolokia")

	// ErrThrew means that the operation threw an exception on the server.
	ErrThrew = errors.New("the call failed with status 500")

	// ErrShortened means that a value lacks its expected form, which is how
	// Jolokia's limits show.
	ErrShortened = errors.New("the reply was shortened or has an unexpected form; raise or remove maxDepth, maxObjects and maxCollectionSize in the Jolokia agent's configuration")
)

// Request is one Jolokia request.
type Request struct {
	Type      string `json:"type"`
	MBean     string `json:"mbean"`
	Operation string `json:"operation,omitempty"`
	Arguments []any  `json:"arguments,omitempty"`
	Attribute string `json:"attribute,omitempty"`
	Path      string `json:"path,omitempty"`
}

// Exec calls an operation. An overloaded one needs its whole signature.
func Exec(mbean, operation string, arguments ...any) Request {
	return Request{Type: "exec", MBean: mbean, Operation: operation, Arguments: arguments}
}

// Read reads one attribute.
func Read(mbean, attribute string) Request {
	return Request{Type: "read", MBean: mbean, Attribute: attribute}
}

// Reply is the answer to one request. Failure shows here, under HTTP 200.
type Reply struct {
	Status int             `json:"status"`
	Value  json.RawMessage `json:"value"`
	Error  string          `json:"error"`
}

// Decode returns the reply's error, or decodes its value into result, unless that is nil.
func (r Reply) Decode(result any) error {
	switch {
	case r.Status == 0:
		return errNotJolokia
	case r.Status == http.StatusForbidden && strings.Contains(r.Error, "Origin "):
		return fmt.Errorf("%w: %.300s", ErrOrigin, r.Error)
	case r.Status == http.StatusInternalServerError:
		return fmt.Errorf("%w: %.300s", ErrThrew, r.Error)
	case r.Status == http.StatusForbidden:
		return fmt.Errorf("the agent's access policy or the user's role forbids the call: %.300s", r.Error)
	case r.Status != http.StatusOK:
		return fmt.Errorf("the call failed with status %d: %.300s", r.Status, r.Error)
	case result != nil && len(r.Value) > 0 && json.Unmarshal(r.Value, result) != nil:
		return ErrShortened
	}
	return nil
}

// Long is a number, which Jolokia writes as a string at its depth limit.
type Long int64

// UnmarshalJSON accepts both forms.
func (l *Long) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	n, err := strconv.ParseInt(strings.Trim(string(data), `"`), 10, 64)
	*l = Long(n)
	return err
}

// Bool is a boolean, which Jolokia writes as a string at its depth limit.
type Bool bool

// UnmarshalJSON accepts both forms.
func (b *Bool) UnmarshalJSON(data []byte) error {
	v, err := strconv.ParseBool(strings.Trim(string(data), `"`))
	*b = Bool(v)
	return err
}

// Shortened reports whether Jolokia put its marker in place of any of the strings.
func Shortened(values ...string) bool { return slices.Contains(values, objectLimit) }

// Search returns the sorted names of the MBeans that match a pattern.
//
// maxCollectionSize cuts the list without a sign, and no request can raise it.
// A path does reach any element, so Search asks for those past the end until
// there are none.
func (c *Client) Search(ctx context.Context, pattern string) ([]string, error) {
	var names []string
	if err := c.Call(ctx, Request{Type: "search", MBean: pattern}, &names); err != nil {
		return nil, err
	}
	if cut := slices.Index(names, objectLimit); cut >= 0 {
		names = names[:cut]
	}
	for count := 1; len(names) > 0; count = 100 {
		more, err := c.searchFrom(ctx, pattern, len(names), count)
		if err != nil {
			return nil, err
		}
		if names = append(names, more...); len(names) > MaxMBeans {
			return nil, fmt.Errorf("more than %d MBeans match %s", MaxMBeans, pattern)
		}
		if len(more) < count {
			break
		}
	}
	found := len(names)
	slices.Sort(names)
	if names = slices.Compact(names); len(names) < found {
		return nil, errors.New("the list of MBeans changed while it was being read; try again")
	}
	return names, nil
}

func (c *Client) searchFrom(ctx context.Context, pattern string, first, count int) ([]string, error) {
	requests := make([]Request, count)
	for i := range requests {
		requests[i] = Request{Type: "search", MBean: pattern, Path: strconv.Itoa(first + i)}
	}
	replies, err := c.Batch(ctx, requests)
	var names []string
	for _, reply := range replies {
		var name string
		if reply.Decode(&name) != nil || name == "" {
			break
		}
		names = append(names, name)
	}
	return names, err
}

// Key returns the value of one key of an MBean's name, unquoted.
func Key(mbean, key string) string {
	_, rest, _ := strings.Cut(mbean, ":")
	for rest != "" {
		var name, value string
		name, rest, _ = strings.Cut(rest, "=")
		value, rest = cutValue(rest)
		if name == key {
			return value
		}
	}
	return ""
}

func cutValue(s string) (value, rest string) {
	if !strings.HasPrefix(s, `"`) {
		value, rest, _ = strings.Cut(s, ",")
		return value, rest
	}
	var unquoted []byte
	for i := 1; i < len(s); i++ {
		c := s[i]
		if c == '"' {
			return string(unquoted), strings.TrimPrefix(s[i+1:], ",")
		}
		if c == '\\' && i+1 < len(s) {
			i++
			if c = s[i]; c == 'n' {
				c = '\n'
			}
		}
		unquoted = append(unquoted, c)
	}
	return string(unquoted), ""
}
