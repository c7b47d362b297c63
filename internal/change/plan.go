// Package change holds the plan of a change, and the approval code that stands for it.
//
// A ticket works a [Plan] out, and may store it in the archive of the rewritten messages, which is then a
// saved change. [Open] returns the plan of one to whoever gives its code. Nothing else in an archive may
// choose whom we dial.
package change

import (
	"bytes"
	"compress/flate"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
	"github.com/mqrescue/mqrescue/internal/text/option"
)

// Version is that of the stored plan.
const Version = 1

// WaveColumn is the header of the column of a sheet that names the waves, unless another is asked for.
const WaveColumn = "Wave"

// Plan says which messages go where, under which decisions. Its JSON is stored.
type Plan struct {
	Version int       `json:"version"`
	ID      string    `json:"id,omitempty"`
	Written time.Time `json:"written"`
	Code    string    `json:"code"`
	Terms
	Groups []Group `json:"groups"`
	// Folders held the exports, and so may get their receipts. They are relative to the saved change.
	Folders []string `json:"folders,omitempty"`
	// Order gives the group of each message in the archive. See [Plan.GroupNumbers].
	Order []byte `json:"order"`
}

// Terms are what a code covers beside the messages.
type Terms struct {
	// To is the queue that every message goes to. Otherwise each goes to its own, if that is on one of Hosts.
	To    string   `json:"to,omitempty"`
	Hosts []string `json:"hosts,omitempty"`
	// Decisions are replay's flags, such as --renew, that release held messages or alter the copies.
	Decisions []string `json:"decisions,omitempty"`
}

// LocalTransport is the decision to send through the machine's MSMQ service.
const LocalTransport = "transport=local"

// Transport returns wire or local.
func (t Terms) Transport() string {
	if slices.Contains(t.Decisions, LocalTransport) {
		return "local"
	}
	return "wire"
}

// Group is some messages that fare alike.
type Group struct {
	Course
	Figures
}

// Course is the way that a message takes.
type Course struct {
	// Source is the input that held it, and Sender the machine that sent it, if that is known.
	Source string `json:"source"`
	Sender string `json:"sender,omitempty"`
	// OldHost is where it was going. It now goes to Queue, a format name, on NewHost.
	OldHost       string `json:"old_host,omitempty"`
	NewHost       string `json:"new_host,omitempty"`
	Queue         string `json:"queue,omitempty"`
	Transactional bool   `json:"transactional,omitempty"`
	// Waiting is set if MSMQ may still deliver the original, should OldHost answer again.
	Waiting bool `json:"waiting,omitempty"`
	// JMS messages go back through WebLogic's import.
	JMS  bool   `json:"jms,omitempty"`
	Wave string `json:"wave,omitempty"`
	// Left is why the plan does not send it, and zero if it does.
	Left Reason `json:"left,omitzero"`
	// Delivered is set if that is because a real queue had confirmed it before.
	Delivered bool `json:"delivered,omitempty"`
}

// Reason has the code and the text of a finding.
type Reason struct {
	Code string `json:"code"`
	Text string `json:"text"`
}

// Replayed reports whether the plan has replay send the message.
func (c Course) Replayed() bool { return c.Left == Reason{} && !c.JMS }

// InWave reports whether the message is in a wave that [Plan.FindWave] has returned. All are in "".
func (c Course) InWave(wave string) bool { return wave == "" || c.Wave == wave }

// Figures describe some messages. Expiring ones had under a day left when the plan was written.
type Figures struct {
	Messages int64     `json:"messages"`
	Bytes    int64     `json:"bytes,omitempty"`
	Expired  int64     `json:"expired,omitempty"`
	Expiring int64     `json:"expiring,omitempty"`
	Oldest   time.Time `json:"oldest,omitzero"`
}

// Add takes in more messages.
func (f *Figures) Add(more Figures) {
	f.Messages, f.Bytes = f.Messages+more.Messages, f.Bytes+more.Bytes
	f.Expired, f.Expiring = f.Expired+more.Expired, f.Expiring+more.Expiring
	if f.Oldest.IsZero() || !more.Oldest.IsZero() && more.Oldest.Before(f.Oldest) {
		f.Oldest = more.Oldest
	}
}

// Read returns the plan in the manifest of the archive at path, or nil if it has none. No code has
// vouched for it, so nothing may be dialled on its word.
func Read(path string, m dump.Manifest) (*Plan, error) {
	if len(m.Plan) == 0 {
		return nil, nil
	}
	var p Plan
	err := json.Unmarshal(m.Plan, &p)
	switch {
	case p.Version > Version:
		return nil, fmt.Errorf("the plan in %s has version %d, and this program reads version %d; use the mqrescue that wrote it", path, p.Version, Version)
	case err != nil || p.Version != Version:
		return nil, fmt.Errorf("the plan in %s cannot be read; save the change again with 'mqrescue ticket -o'", path)
	}
	return &p, nil
}

// Open returns the plan of the saved change at path, if the code that was typed is its own. It reads every message.
func Open(ctx context.Context, path, typed string) (*Plan, error) {
	code, err := ReadCode(typed)
	if err != nil {
		return nil, err
	}
	r, err := dump.Open(path)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	digest, err := ReadDigest(ctx, r)
	if dump.IsDamage(err) {
		return nil, errors.New("no approval code covers a damaged archive: " + err.Error())
	} else if err != nil {
		return nil, err
	}
	p, err := Read(path, r.Manifest())
	switch {
	case err != nil:
		return nil, err
	case p == nil:
		return nil, fmt.Errorf("%s is not a saved change; write one with 'mqrescue ticket -o'", path)
	case !p.IsApproved(code, digest):
		return nil, Mismatch(code, path)
	}
	return p, nil
}

// ExportFolders returns the folders of the exports, for the saved change at path. None is on another drive or machine.
func (p *Plan) ExportFolders(path string) (folders []string) {
	for _, folder := range p.Folders {
		if folder = filepath.FromSlash(folder); filepath.VolumeName(folder) == "" && !filepath.IsAbs(folder) {
			folders = append(folders, filepath.Join(filepath.Dir(path), folder))
		}
	}
	return folders
}

// IsApproved reports whether code is that of the plan and its messages.
func (p *Plan) IsApproved(code string, messages *Digest) bool {
	hosts := SetOf(p.Hosts)
	if p.To != "" {
		hosts = SetOf([]string{address.HostOf(p.To)})
	}
	// The code does not cover the groups, so they must keep to the hosts that it does.
	strays := func(g Group) bool { return g.Replayed() && g.NewHost != "" && !hosts.Has(g.NewHost) }
	return code == messages.Code(p.Terms) && !slices.ContainsFunc(p.Groups, strays)
}

// Mismatch is the error for a wrong code. It does not show the right one, which is to come from a ticket that somebody has read.
func Mismatch(code, what string) error {
	return fmt.Errorf("the approval code %s is not for %s: the messages, their content or where they go differ from the ticket's. "+
		"Nothing was sent; check the code and the command against the ticket, or have a new ticket approved", code, what)
}

// Waves returns the names of the waves in the order in which people count, so that 2 comes before 10.
func (p *Plan) Waves() (names []string) {
	for _, g := range p.Groups {
		if g.Wave != "" && !slices.Contains(names, g.Wave) {
			names = append(names, g.Wave)
		}
	}
	slices.SortFunc(names, CompareNames)
	return names
}

// FindWave returns the plan's own spelling of a wave that was typed. "" stands for the whole plan.
func (p *Plan) FindWave(typed string) (string, error) {
	waves := p.Waves()
	at := slices.IndexFunc(waves, func(wave string) bool { return strings.EqualFold(wave, strings.TrimSpace(typed)) })
	switch {
	case typed == "":
		return "", nil
	case at >= 0:
		return waves[at], nil
	case len(waves) == 0:
		return "", option.Errorf("%s %s: this change has no waves; they come from a column named Wave in the ticket's sheet, or from 'ticket --wave-column'",
			option.Name("Wave"), address.Quote(typed))
	}
	return "", option.Errorf("%s %s: no message of this change is in that wave; its waves are %s",
		option.Name("Wave"), address.Quote(typed), address.Quote(strings.Join(waves, ", ")))
}

// SetOrder stores, for each message of the archive, its index in Groups.
func (p *Plan) SetOrder(numbers []uint32) {
	// Writing to memory cannot fail.
	var packed bytes.Buffer
	w, _ := flate.NewWriter(&packed, flate.BestSpeed)
	for chunk := range slices.Chunk(numbers, 1<<16) {
		_ = binary.Write(w, binary.LittleEndian, chunk)
	}
	_ = w.Close()
	p.Order = packed.Bytes()
}

// GroupNumbers returns the index in Groups of each message of an archive that holds so many.
func (p *Plan) GroupNumbers(messages int64) (numbers []uint32, err error) {
	r := flate.NewReader(bytes.NewReader(p.Order))
	// A count from a file is not trusted with memory until the numbers are there.
	for chunk := make([]uint32, 1<<16); int64(len(numbers)) < messages && err == nil; {
		chunk = chunk[:min(int64(len(chunk)), messages-int64(len(numbers)))]
		err = binary.Read(r, binary.LittleEndian, chunk)
		numbers = append(numbers, chunk...)
	}
	rest, _ := io.CopyN(io.Discard, r, 1)
	if err != nil || rest > 0 || slices.ContainsFunc(numbers, func(n uint32) bool { return int(n) >= len(p.Groups) }) {
		return nil, fmt.Errorf("the plan does not fit the %d messages of its archive; save the change again with 'mqrescue ticket -o'", messages)
	}
	return numbers, nil
}
