package ticket

import (
	"context"
	"encoding/hex"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/journal"
	"github.com/mqrescue/mqrescue/internal/journal/proof"
)

// maxGenerations bounds the chain of archives between an input and a journal.
const maxGenerations = 8

// A journal counts positions in the archive that was replayed, which is often
// not an input but was made from inputs. A linker finds the message of an
// input that each position stands for. It trusts SHA-256 hashes only: names
// merely say where to look. A message that was sent can be recognised without
// it; only a position tells why a message was not.
type linker struct {
	ctx    context.Context
	ticket *Ticket
	// inputs holds the first input with each hash.
	inputs map[string]Input
	// folders are where archives that are not inputs may be.
	folders []string
	// hashes remembers the files that have been tried.
	hashes map[string]string
}

// link says that a position in a journal is the message at an index of a source.
type link func(position int, to *source, index int)

func newLinker(ctx context.Context, t *Ticket, journals []string) *linker {
	l := &linker{ctx: ctx, ticket: t, inputs: map[string]Input{}, hashes: map[string]string{}, folders: []string{"."}}
	for _, in := range slices.Backward(t.inputs) {
		l.inputs[in.SHA256], l.hashes[in.Name] = in, in.SHA256
		l.folders = append(l.folders, filepath.Dir(in.Name))
	}
	for _, path := range journals {
		l.folders = append(l.folders, filepath.Dir(path))
	}
	slices.Sort(l.folders)
	l.folders = slices.Compact(l.folders)
	return l
}

// counted returns the input with a hash, unless it is left out as made from others.
func (l *linker) counted(hash string) (Input, bool) {
	in, found := l.inputs[hash]
	return in, found && l.ticket.copyOf[in.Name] == ""
}

func (l *linker) sourceOf(in Input) *source {
	if in.Body && len(l.ticket.sources) > 0 {
		return l.ticket.sources[0] // All bodies are read as one source.
	}
	return l.ticket.byName[in.Name]
}

// linkage is how a journal relates to the inputs.
type linkage uint8

const (
	unrelated linkage = iota
	linked
	// archiveMissing means that the journal is related, but only its archive could tell how.
	archiveMissing
)

func (l *linker) link(j proof.Journal, found link) (linkage, error) {
	if in, ok := l.counted(archiveSHA256(j)); ok {
		linkRange(l.sourceOf(in), 0, j.Len(), found)
		return linked, nil
	}
	parents := parentsOf(j)
	path := l.find(archiveSHA256(j), strings.TrimSuffix(j.Path, journal.Suffix), j.ArchiveName)
	if path != "" {
		// Unlike the journal, the archive also names its parents, by which they can be found.
		parents = parentsAt(path)
	}
	if l.linkInOrder(parents, j.Len(), found) {
		return linked, nil
	}
	switch sources := l.ancestors(parents, maxGenerations); {
	case len(sources) == 0:
		return unrelated, nil
	case path == "":
		return archiveMissing, nil
	default:
		return linked, l.linkByIdentity(path, sources, found)
	}
}

func archiveSHA256(j proof.Journal) string { return hex.EncodeToString(j.ArchiveSHA256[:]) }

// parentsOf returns the files whose messages went into the journal's archive.
func parentsOf(j proof.Journal) []dump.Input {
	parents := make([]dump.Input, len(j.InputSHA256))
	for i, hash := range j.InputSHA256 {
		parents[i] = dump.Input{SHA256: hash, Messages: j.InputMessages[i]}
	}
	return withMessages(parents)
}

// linkRange links the messages of a source that are count positions from offset on.
func linkRange(from *source, offset, count int, found link) {
	if from == nil {
		return // None of its messages was selected.
	}
	for index, position := range from.positions {
		if int(position) < count {
			found(offset+int(position), from, index)
		}
	}
}

// linkInOrder handles an archive that holds every message of its parents, and so in their order.
func (l *linker) linkInOrder(parents []dump.Input, messages int, found link) bool {
	var total int64
	related := false
	for _, parent := range parents {
		total += parent.Messages
		in, ok := l.counted(parent.SHA256)
		if !ok && len(l.ancestors([]dump.Input{parent}, maxGenerations)) > 0 {
			return false
		}
		// A damaged archive has gaps in its positions that its copy has not.
		if ok && (in.Body || in.Messages != parent.Messages || in.Manifest != nil && in.Manifest.Messages != in.Messages) {
			return false
		}
		related = related || ok
	}
	if !related || total != int64(messages) {
		return false
	}
	offset := 0
	for _, parent := range parents {
		if in, ok := l.counted(parent.SHA256); ok {
			linkRange(l.sourceOf(in), offset, int(parent.Messages), found)
		}
		offset += int(parent.Messages)
	}
	return true
}

// ancestors returns the sources that some files are, or were made from.
func (l *linker) ancestors(files []dump.Input, generations int) []*source {
	var sources []*source
	for _, file := range files {
		var more []*source
		if in, ok := l.counted(file.SHA256); ok {
			more = []*source{l.sourceOf(in)}
		} else if generations > 0 {
			more = l.ancestors(parentsAt(l.find(file.SHA256, file.Name)), generations-1)
		}
		for _, s := range more {
			if s != nil && !slices.Contains(sources, s) {
				sources = append(sources, s)
			}
		}
	}
	return sources
}

// parentsAt returns the inputs of the archive at path, if there is one.
func parentsAt(path string) []dump.Input {
	r, err := dump.Open(path)
	if err != nil {
		return nil
	}
	defer r.Close()
	return withMessages(r.Manifest().Inputs)
}

// find returns the path of a file with a hash, or "". Of each name it uses only
// the last element: a path from a manifest could lead to another machine.
func (l *linker) find(hash string, names ...string) string {
	if in, ok := l.inputs[hash]; ok {
		return in.Name
	}
	for _, name := range names {
		for _, folder := range l.folders {
			if path := filepath.Join(folder, name[strings.LastIndexAny(name, `/\`)+1:]); l.hash(path) == hash {
				return path
			}
		}
	}
	return ""
}

func (l *linker) hash(path string) string {
	hash, known := l.hashes[path]
	if !known {
		hash, _ = journal.HashFile(path) // A file that cannot be read is not the one sought.
		l.hashes[path] = hash
	}
	return hash
}

// linkByIdentity reads the replayed archive, and looks each message up in the sources that it came from.
func (l *linker) linkByIdentity(path string, sources []*source, found link) error {
	r, err := dump.Open(path)
	if err != nil {
		return err
	}
	defer r.Close()
	index := newIdentityIndex(sources)
	for b, err := range r.Blocks() {
		var headers []dump.Message
		if err == nil {
			headers, err = b.Headers()
		}
		switch {
		case l.ctx.Err() != nil:
			return context.Cause(l.ctx)
		case dump.IsDamage(err):
			continue // Replay could not read these either.
		case err != nil:
			return err
		}
		hashes := identities(headers)
		for i, row := range b.Rows() {
			if from, at, ok := index.take(hashes[i]); ok {
				found(int(b.First())+int(row.Index), from, at)
			}
		}
	}
	return nil
}
