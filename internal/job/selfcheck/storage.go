package selfcheck

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/source/carve"
)

// maxStorageFile is far above the 4 MB of a message file.
const maxStorageFile = 64 << 20

// planted is a known message, and what became of it in the storage folder.
type planted struct {
	kind                   string
	size                   int
	express, transactional bool
	received               bool
	label                  string
	body                   []byte
	// sightings are the places where its label stands, whether or not carve knows the packet around it.
	sightings []string
	carved    []dump.Message
}

// storageTrial carves known messages out of a copy of the storage folder.
type storageTrial struct {
	*test
	messages []*planted
	tally    carve.Tally
}

func (t *test) storage(ctx context.Context) {
	s := storageTrial{test: t, messages: []*planted{
		{kind: "recoverable", size: 300},
		{kind: "transactional", size: 301, transactional: true},
		{kind: "large", size: 1 << 20},
		{kind: "express", size: 302, express: true},
		{kind: "received recoverable", size: 303, received: true},
		{kind: "received transactional", size: 304, transactional: true, received: true},
	}}
	sent := t.check(ctx, true, "storage: send known messages and receive some", s.plant)
	carved := t.check(ctx, sent, "storage: copy and carve", s.copyAndCarve)
	for _, p := range s.messages {
		// Only a message that is waiting and recoverable has to be on the disk.
		if p.express || p.received {
			t.ask(ctx, carved, "storage: is the "+p.kind+" message there?", func(context.Context) (string, error) {
				detail, _ := p.describe()
				return detail, nil
			})
			continue
		}
		t.check(ctx, carved, "storage: carve finds the "+p.kind+" message", func(context.Context) (string, error) {
			detail, whole := p.describe()
			if !whole {
				return "", errors.New(detail)
			}
			return detail, nil
		})
	}
	t.ask(ctx, carved, "storage: in which form are packets stored?", s.form)
}

func (s *storageTrial) plant(ctx context.Context) (string, error) {
	for i, p := range s.messages {
		p.label = fmt.Sprintf("%s-stored-%d", s.prefix, i)
		p.body = bytes.Repeat([]byte{'a' + byte(i), '0', '1', '2', '3', '4', '5'}, p.size)[:p.size]
		m := mqrt.NewMessage()
		m.Label, m.Body, m.TimeToBeReceived, m.SenderIDType = p.label, p.body, timerSeconds, mqrt.SenderSID
		if !p.express {
			m.Delivery = mqrt.DeliveryRecoverable
		}
		path, _, err := s.roundTrip(ctx, fmt.Sprint("storage-", i), p.transactional, m)
		if err == nil && p.received {
			_, err = s.read(s.created[path], mqrt.Mode{Access: mqrt.Receive})
		}
		if err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("%d sent", len(s.messages)), nil
}

// copyAndCarve copies only the files that hold a known label, since the others are nothing but the user's messages.
func (s *storageTrial) copyAndCarve(ctx context.Context) (string, error) {
	entries, err := os.ReadDir(s.Storage)
	if err != nil {
		return "", fmt.Errorf("%w; run as an administrator, and name the storage folder if it was moved or belongs to a cluster role", err)
	}
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return !e.Type().IsRegular() })
	var copies []string
	var unread []error
	for _, entry := range entries {
		if err := context.Cause(ctx); err != nil {
			return "", err
		}
		content, err := readStorageFile(filepath.Join(s.Storage, entry.Name()))
		if err != nil {
			unread = append(unread, err)
		} else if s.sight(entry.Name(), content) {
			copies = append(copies, filepath.Join(s.dir, entry.Name()))
			if err := os.WriteFile(copies[len(copies)-1], content, 0o600); err != nil {
				return "", err
			}
		}
	}
	detail := fmt.Sprintf("%d of the %d files in %s hold a known label", len(copies), len(entries), s.Storage)
	if len(unread) > 0 {
		detail += fmt.Sprintf("; %d could not be read, as in: %v", len(unread), unread[0])
	}
	if len(copies) == 0 {
		return "", errors.New(detail + "; check that this is the service's storage folder")
	}
	return detail, s.carve(ctx, copies)
}

func readStorageFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxStorageFile))
}

// sight notes where a file holds the known labels and bodies, and reports whether it holds any label.
func (s *storageTrial) sight(name string, content []byte) (found bool) {
	for _, p := range s.messages {
		at := bytes.Index(content, msmq.AppendText(nil, p.label))
		if at < 0 {
			continue
		}
		place := fmt.Sprintf("its label is at %#x in %s, without its body in one piece", at, name)
		if body := bytes.Index(content, p.body); body >= 0 {
			place = fmt.Sprintf("its label is at %#x and its body at %#x in %s", at, body, name)
		}
		p.sightings, found = append(p.sightings, place), true
	}
	return found
}

func (s *storageTrial) carve(ctx context.Context, files []string) error {
	carver, err := carve.Open(ctx, files, nil)
	if err != nil {
		return err
	}
	defer carver.Close()
	for m, err := range carver.Messages() {
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(s.messages, func(p *planted) bool { return p.label == m.Label }); i >= 0 {
			m.Body = bytes.Clone(m.Body)
			s.messages[i].carved = append(s.messages[i].carved, m)
		}
	}
	s.tally = carver.Tally()
	return nil
}

// describe says where the message was found, and reports whether carve gave it back whole.
func (p *planted) describe() (detail string, whole bool) {
	var places []string
	for _, m := range p.carved {
		state := "whole"
		if !bytes.Equal(m.Body, p.body) {
			state = "with another body"
		} else {
			whole = true
		}
		if m.Origin.Suspect != "" {
			state += " and flagged as suspect"
		}
		places = append(places, fmt.Sprintf("carved %s at %#x in %s", state, m.Origin.Offset, filepath.Base(m.Origin.File)))
	}
	switch {
	case len(places) > 0:
		return strings.Join(places, "; "), whole
	case len(p.sightings) > 0:
		return "no packet was recognised, but " + strings.Join(p.sightings, "; "), false
	}
	return "its label is in none of the files read", false
}

func (s *storageTrial) form(context.Context) (string, error) {
	n := s.tally
	if n.Messages == 0 {
		return "", openError{fmt.Errorf("nothing was recognised; %d places start like a packet", n.Remains)}
	}
	return fmt.Sprintf("of %d packets, %d have the signature, %d a deadline in place of a lifetime, and %d have trailers inside their size and %d after it; %d more are incomplete",
		n.Messages, n.Signed, n.Deadlines, n.TrailersInside, n.TrailersOutside, n.Remains), nil
}
