// Package jolokia is a small client of Jolokia's JSON protocol, which carries
// JMX over HTTP. It was checked against Jolokia 1.7.1.
package jolokia

import (
	"bytes"
	"cmp"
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
	// ErrOrigin means that the agent wants an Origin header that its policy allows.
	ErrOrigin = errors.New("the agent's access policy refuses the call's origin")
	// ErrInterrupted marks a failure of the connection or of a gateway, which may pass.
	ErrInterrupted = errors.New("the call was interrupted")
	// ErrUserInURL refuses credentials where logs and archives would keep them.
	ErrUserInURL = errors.New("the Jolokia URL must not hold a user name or password")
	// ErrPlainHTTP refuses to send a password over a network unencrypted.
	ErrPlainHTTP = errors.New("the password would cross the network unencrypted")
	// ErrTooLarge means that a reply was over MaxReply.
	ErrTooLarge = errors.New("the reply is too large")
)

// Client talks to one agent, and to no other address: it uses no proxy and
// follows no redirect to another page. It is not safe for concurrent use.
type Client struct {
	url     *url.URL
	options Options
	http    *http.Client
	// reached is set once the agent has answered. Until then, a failure to connect is not taken to pass.
	reached bool
}

// Options say how to reach an agent.
type Options struct {
	// User and Password are for basic authentication, which is left out without a User.
	User, Password string
	// AllowHTTP lets them go to another machine without TLS.
	AllowHTTP bool
	// Origin, unless empty, is sent as the Origin header.
	Origin string
	// RootCAs replaces the system's certificate authorities. TLS is always verified.
	RootCAs *x509.CertPool
	// Timeout bounds each call. Zero means [DefaultTimeout].
	Timeout time.Duration
}

// Check returns [ErrPlainHTTP] if the login must not go to the agent at u.
func (o Options) Check(u *url.URL) error {
	loopback := strings.EqualFold(u.Hostname(), "localhost") || net.ParseIP(u.Hostname()).IsLoopback()
	if o.User != "" && u.Scheme != "https" && !loopback && !o.AllowHTTP {
		return fmt.Errorf("%s is not https, so %w", u, ErrPlainHTTP)
	}
	return nil
}

// DefaultTimeout leaves a busy server time to page bodies in.
const DefaultTimeout = 2 * time.Minute

// interruptedError is an [ErrInterrupted] that reads as its cause alone.
type interruptedError struct{ error }

func (e interruptedError) Unwrap() []error { return []error{e.error, ErrInterrupted} }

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

// NewClient returns a client for a URL from [ParseURL].
func NewClient(u *url.URL, o Options) *Client {
	own := *u
	return &Client{url: &own, options: o, http: &http.Client{
		Transport: &http.Transport{
			DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
			TLSClientConfig:     &tls.Config{RootCAs: o.RootCAs, MinVersion: tls.VersionTLS12},
			TLSHandshakeTimeout: connectTimeout,
			IdleConnTimeout:     5 * time.Second,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Timeout:       cmp.Or(o.Timeout, DefaultTimeout),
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
	if c.options.User != "" {
		request.SetBasicAuth(c.options.User, c.options.Password)
	}
	if c.options.Origin != "" {
		request.Header.Set("Origin", c.options.Origin)
	}
	response, err := c.http.Do(request)
	if err != nil && (c.reached || wasCutOff(err)) {
		return nil, interruptedError{explain(err)}
	} else if err != nil {
		return nil, explain(err)
	}
	c.reached = true
	defer response.Body.Close()
	if c.addSlash(response) {
		return c.post(ctx, payload)
	}
	if err := c.refusal(response); err != nil {
		return nil, err
	}
	var body bytes.Buffer
	body.Grow(int(min(max(response.ContentLength, 0), MaxReply)) + bytes.MinRead)
	if _, err := body.ReadFrom(io.LimitReader(response.Body, MaxReply+1)); err != nil {
		return nil, interruptedError{fmt.Errorf("the reply broke off: %w", explain(err))}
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

// wasCutOff reports whether a server took the connection and then dropped it.
func wasCutOff(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return errors.Is(err, io.EOF) || ok && (failure.Op == "read" || failure.Op == "write")
}

func (c *Client) refusal(response *http.Response) error {
	switch code := response.StatusCode; {
	case code == http.StatusUnauthorized:
		return fmt.Errorf("%w (HTTP 401)", ErrLogin)
	case code == http.StatusForbidden:
		return c.forbidden(response.Body)
	case code == http.StatusNotFound:
		return errors.New("there is no such page (HTTP 404); check the path, and that Jolokia is deployed and active on this server. " +
			"WebLogic up to 14.1.2 needs the WAR of Jolokia 1.7.2, and cannot run that of Jolokia 2")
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
	err := fmt.Errorf("the server answered HTTP %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	if response.StatusCode/100 == 5 || response.StatusCode == http.StatusTooManyRequests {
		return interruptedError{err}
	}
	return err
}

// forbidden words HTTP 403, which a wrong password does not cause.
func (c *Client) forbidden(body io.Reader) error {
	var reply Reply
	if json.NewDecoder(io.LimitReader(body, 1<<20)).Decode(&reply) == nil && reply.Status == http.StatusForbidden {
		return reply.Decode(nil)
	}
	if c.options.User == "" {
		return fmt.Errorf("%w (HTTP 403), as none was given", ErrLogin)
	}
	return fmt.Errorf("the user %q is not allowed in (HTTP 403). A wrong password would give 401, so the user probably lacks the role 'jolokia' "+
		"that Jolokia's WAR asks for; map that role to the user or its group in WebLogic", c.options.User)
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
