package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/source/weblogic"
	"github.com/mqrescue/mqrescue/internal/source/weblogic/jolokia"
	"github.com/mqrescue/mqrescue/internal/text/safetext"
	"github.com/mqrescue/mqrescue/internal/text/textfile"
)

const (
	userVariable     = "MQRESCUE_JOLOKIA_USER"
	passwordVariable = "MQRESCUE_JOLOKIA_PASSWORD"
	loginAdvice      = "give --user, and the password in " + passwordVariable + ", in --password-file or at the prompt"
	maxLoginFileSize = 4 << 20
)

// jolokiaOptions say how to reach WebLogic servers. No flag holds the password,
// because other users can see a command line and archives record it.
type jolokiaOptions struct {
	urls                       []string
	user, passwordFile, caFile string
	origin                     string
	timeout                    time.Duration
	allowHTTP                  bool

	failures []dump.Finding
}

func (o *jolokiaOptions) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&o.urls, "jolokia", nil, "reach a WebLogic server through the Jolokia agent at this `URL`; repeat it for each server")
	flags.StringVar(&o.user, "user", "", "log in to Jolokia with this `name` (or "+userVariable+"); the password comes from "+passwordVariable+", --password-file or a prompt")
	flags.StringVar(&o.passwordFile, "password-file", "", "read the Jolokia password from the first line of this `file`")
	flags.StringVar(&o.caFile, "ca-file", "", "verify Jolokia's TLS certificate against the authorities in this PEM or DER `file`")
	flags.StringVar(&o.origin, "jolokia-origin", "", "send this `URL` as the Origin header, for an agent whose access policy has strict checking")
	flags.BoolVar(&o.allowHTTP, "jolokia-allow-http", false, "send the password to another machine over plain http, where it can be read on the way")
	flags.DurationVar(&o.timeout, "jolokia-timeout", jolokia.DefaultTimeout, "wait this long for each answer from Jolokia")
}

func (o *jolokiaOptions) given() bool { return len(o.urls) > 0 }

// cluster dials nothing. The servers that fail later are added to o.failures.
func (o *jolokiaOptions) cluster(ctx context.Context, a *app) (c weblogic.Cluster, err error) {
	urls, err := o.distinctURLs()
	if err != nil {
		return c, err
	}
	options, err := o.serverOptions(ctx, a, urls)
	if err != nil {
		return c, err
	}
	for _, u := range urls {
		server, err := weblogic.NewServer(u.String(), options)
		if err != nil {
			return c, err
		}
		c.Servers = append(c.Servers, server)
	}
	c.Failed = func(url string, err error) { o.failures = append(o.failures, a.serverFailed(url, err)) }
	return c, nil
}

func (o *jolokiaOptions) distinctURLs() ([]*url.URL, error) {
	var urls []*url.URL
	for _, text := range o.urls {
		u, err := jolokia.ParseURL(text)
		if err != nil {
			return nil, fmt.Errorf("--jolokia: %w", withLoginAdvice(err))
		}
		if !slices.ContainsFunc(urls, func(other *url.URL) bool {
			return strings.EqualFold(strings.TrimSuffix(other.String(), "/"), strings.TrimSuffix(u.String(), "/"))
		}) {
			urls = append(urls, u)
		}
	}
	return urls, nil
}

func withLoginAdvice(err error) error {
	if errors.Is(err, jolokia.ErrLogin) || errors.Is(err, jolokia.ErrUserInURL) {
		return fmt.Errorf("%w; %s", err, loginAdvice)
	}
	if errors.Is(err, jolokia.ErrOrigin) {
		return fmt.Errorf("%w; give --jolokia-origin with an <allow-origin> of the agent's jolokia-access.xml", err)
	}
	return err
}

func (a *app) serverFailed(url string, err error) dump.Finding {
	text := fmt.Sprintf("%s: %v", url, withLoginAdvice(err))
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		text += "; give the issuing authority's certificate with --ca-file, and use the host name that the server's certificate holds"
	}
	a.incomplete()
	a.warnf("%s", safetext.Terminal(text))
	return dump.Finding{Code: "server-failed", Text: "What this server holds is missing. " + text}
}

func (o *jolokiaOptions) serverOptions(ctx context.Context, a *app, urls []*url.URL) (s jolokia.Options, err error) {
	s = jolokia.Options{Origin: strings.TrimSuffix(o.origin, "/"), User: cmp.Or(o.user, os.Getenv(userVariable)), Timeout: o.timeout, AllowHTTP: o.allowHTTP}
	if o.timeout <= 0 {
		return s, errors.New("--jolokia-timeout must be above zero, such as 30s")
	}
	if u, err := url.Parse(s.Origin); s.Origin != "" && (err != nil || u.Host == "" || s.Origin != u.Scheme+"://"+u.Host) {
		return s, errors.New("--jolokia-origin must be a scheme and a host, with a port if need be, such as https://admin.example")
	}
	if strings.Contains(s.User, ":") {
		return s, errors.New("the user name must not hold a colon or a password; " + loginAdvice)
	}
	if s.User == "" && o.passwordFile != "" {
		return s, errors.New("--password-file needs --user")
	}
	for _, u := range urls { // before the password is asked for
		if err := s.Check(u); err != nil {
			return s, fmt.Errorf("%w; use https or an SSH tunnel to 127.0.0.1, or add --jolokia-allow-http", err)
		}
	}
	if o.caFile != "" {
		if s.RootCAs, err = readAuthorities(o.caFile); err != nil {
			return s, fmt.Errorf("--ca-file: %w", err)
		}
	}
	if s.User != "" {
		s.Password, err = o.password(ctx, a, s.User)
	}
	return s, err
}

func (o *jolokiaOptions) password(ctx context.Context, a *app, user string) (string, error) {
	if o.passwordFile != "" {
		content, err := readLoginFile(o.passwordFile)
		if err != nil {
			return "", fmt.Errorf("--password-file: %w", err)
		}
		line, _ := textfile.NewReader(bytes.NewReader(content)).ReadString('\n')
		if line = strings.TrimRight(line, "\r\n"); line == "" {
			return "", errors.New("--password-file: its first line is empty; put the password there")
		}
		return line, nil
	}
	if password := os.Getenv(passwordVariable); password != "" {
		return password, nil
	}
	if in, ok := a.stdin.(*os.File); ok && term.IsTerminal(int(in.Fd())) {
		_, _ = fmt.Fprintf(a.stderr, "Jolokia password for %s: ", safetext.Terminal(user))
		defer fmt.Fprintln(a.stderr)
		return readHidden(ctx, int(in.Fd()))
	}
	return "", errors.New("there is no password, and no terminal to ask at; set " + passwordVariable + " or give --password-file")
}

// readHidden turns echo back on after Ctrl-C too, which does not end the read.
func readHidden(ctx context.Context, terminal int) (string, error) {
	state, err := term.GetState(terminal)
	if err != nil {
		return "", err
	}
	var password []byte
	done := make(chan error, 1)
	go func() {
		var err error
		password, err = term.ReadPassword(terminal)
		done <- err
	}()
	select {
	case err := <-done:
		return string(password), err
	case <-ctx.Done():
		return "", errors.Join(context.Cause(ctx), term.Restore(terminal, state))
	}
}

func readAuthorities(path string) (*x509.CertPool, error) {
	content, err := readLoginFile(path)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if certificate, err := x509.ParseCertificate(content); err == nil {
		pool.AddCert(certificate)
		return pool, nil
	}
	if text, _ := io.ReadAll(textfile.NewReader(bytes.NewReader(content))); !pool.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s holds no PEM or DER certificate; from a Java keystore, use keytool -exportcert -rfc", path)
	}
	return pool, nil
}

func readLoginFile(path string) ([]byte, error) {
	file, err := textfile.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxLoginFileSize))
}
