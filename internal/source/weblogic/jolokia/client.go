// Package jolokia is a small client of Jolokia's JSON protocol, which carries
// JMX over HTTP. It was checked against Jolokia 1.7.1.
package jolokia

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// MaxReply bounds one HTTP reply, in bytes.
const MaxReply = 48 << 20

// connectTimeout keeps a server that is down from delaying the others for long.
const connectTimeout = 20 * time.Second

var (
	// ErrLogin means that the server refused the credentials, or wanted some.
	ErrLogin = errors.New("the server refused the login")
	// ErrUserInURL refuses credentials where logs and archives would keep them.
	ErrUserInURL = errors.New("the Jolokia URL must not hold a user name or password")
	// ErrTooLarge means that a reply was over MaxReply.
	ErrTooLarge = errors.New("the reply is too large")
)

// Client talks to one agent, and to no other address: it uses no proxy and
// follows no redirect to another page. It is not safe for concurrent use.
type Client struct {
	url            *url.URL
	user, password string
	http           *http.Client
}

// ParseURL checks an agent's URL. Its errors never repeat the URL, which may
// hold a password.
func ParseURL(text string) (*url.URL, error) {
	if strings.Contains(text, "@") {
		return nil, ErrUserInURL
	}
	u, err := url.Parse(text)
	switch {
	case err == nil && (strings.HasPrefix(u.Scheme, "t3") || strings.HasPrefix(u.Scheme, "iiop") || u.Scheme == "service"):
		return nil, errors.New("JMX over T3 or IIOP is not spoken; deploy Jolokia on the server and give its URL, such as https://host:7002/jolokia")
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return nil, errors.New("the Jolokia URL must look like https://host:7002/jolokia")
	case u.RawQuery != "" || u.Fragment != "":
		return nil, errors.New("the Jolokia URL must end with its path, with no ? or # part")
	}
	return u, nil
}

// NewClient returns a client for a URL from [ParseURL]. Without roots, the
// system's certificate authorities are trusted.
func NewClient(u *url.URL, user, password string, roots *x509.CertPool, timeout time.Duration) *Client {
	own := *u
	return &Client{url: &own, user: user, password: password, http: &http.Client{
		Transport: &http.Transport{
			DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
			TLSClientConfig:     &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
			TLSHandshakeTimeout: connectTimeout,
			IdleConnTimeout:     5 * time.Second,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Timeout:       timeout,
	}}
}

// Call sends one request and decodes its value into result, unless that is nil.
func (c *Client) Call(ctx context.Context, request Request, result any) error {
	body, err := c.post(ctx, request)
	if err != nil {
		return err
	}
	var reply Reply
	if err := json.Unmarshal(body, &reply); err != nil {
		return errNotJolokia
	}
	return reply.Decode(result)
}

// Batch sends several requests at once. Each reply has its own status, and a
// reply that the server left out has none.
func (c *Client) Batch(ctx context.Context, requests []Request) ([]Reply, error) {
	body, err := c.post(ctx, requests)
	if err != nil {
		return nil, err
	}
	var replies []Reply
	if json.Unmarshal(body, &replies) != nil {
		var whole Reply
		if json.Unmarshal(body, &whole) != nil || whole.Status == http.StatusOK {
			return nil, errNotJolokia
		}
		return nil, whole.Decode(nil)
	}
	return append(replies, make([]Reply, max(0, len(requests)-len(replies)))...)[:len(requests)], nil
}

func (c *Client) post(ctx context.Context, payload any) ([]byte, error) {
	content, err := json.Marshal(payload)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url.String(), bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.user != "" {
		request.SetBasicAuth(c.user, c.password)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, explain(err)
	}
	defer response.Body.Close()
	if c.addSlash(response) {
		return c.post(ctx, payload)
	}
	if err := refusal(response); err != nil {
		return nil, err
	}
	var body bytes.Buffer
	body.Grow(int(min(max(response.ContentLength, 0), MaxReply)) + bytes.MinRead)
	if _, err := body.ReadFrom(io.LimitReader(response.Body, MaxReply+1)); err != nil {
		return nil, fmt.Errorf("the reply broke off: %w", explain(err))
	}
	if body.Len() > MaxReply {
		return nil, fmt.Errorf("%w: the limit is %d MiB", ErrTooLarge, MaxReply>>20)
	}
	return body.Bytes(), nil
}

// addSlash obeys the one redirect that is safe: servlet containers send
// /jolokia to /jolokia/.
func (c *Client) addSlash(response *http.Response) bool {
	target, err := response.Location()
	if err != nil || response.StatusCode/100 != 3 || strings.HasSuffix(c.url.Path, "/") || target.String() != c.url.String()+"/" {
		return false
	}
	c.url = target
	return true
}

func refusal(response *http.Response) error {
	switch code := response.StatusCode; {
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return fmt.Errorf("%w (HTTP %d)", ErrLogin, code)
	case code == http.StatusNotFound:
		return errors.New("there is no such page (HTTP 404); check the path, and that Jolokia is deployed on this server")
	case code/100 == 3:
		target, err := response.Location()
		if err != nil {
			break
		}
		plain := url.URL{Scheme: target.Scheme, Host: target.Host, Path: target.Path}
		return fmt.Errorf("the server redirects to %.200s, which is not followed; if that is Jolokia and you trust it, give that URL", plain.String())
	case code == http.StatusOK:
		return nil
	}
	return fmt.Errorf("the server answered HTTP %d %s", response.StatusCode, http.StatusText(response.StatusCode))
}

// explain drops the URL, which callers name themselves.
func explain(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("the server did not answer in time")
	}
	return err
}
