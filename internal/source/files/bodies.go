package files

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/safefile"
	"github.com/mqrescue/mqrescue/internal/text/option"
)

// BodyFolder writes each body to a file of its own, named by its number and
// label, so that name order is message order.
type BodyFolder struct {
	path    string
	options safefile.Options
	count   int
}

// CreateBodyFolder makes the folder at path. One that already holds files is
// used only with force, and no file named in protect is ever replaced.
func CreateBodyFolder(path string, force bool, protect []string) (*BodyFolder, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the folder for the bodies: %w; choose another name", err)
	}
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	if _, err := dir.Readdirnames(1); !errors.Is(err, io.EOF) && !force {
		return nil, option.Errorf("%s already holds files: %w; choose a new folder, or add %s to write into it", path, fs.ErrExist, option.Name("Force"))
	}
	return &BodyFolder{path: path, options: safefile.Options{Force: force, Protect: protect}}, nil
}

// Write writes m's body, which gets its name only when it is whole.
func (f *BodyFolder) Write(m dump.Message) error {
	f.count++
	file, err := safefile.Create(filepath.Join(f.path, bodyFileName(f.count, m.Label)), f.options)
	if err != nil {
		return err
	}
	defer file.Abort()
	if _, err := file.Write(m.Body); err != nil {
		return err
	}
	return file.Rename()
}

const maxLabelInName = 80

// bodyFileName keeps only characters that mean nothing to a shell or a file
// system, and an extension that nothing runs.
func bodyFileName(number int, label string) string {
	name := fmt.Appendf(nil, "%08d-", number)
	for _, r := range strings.TrimSuffix(label, ".bin") {
		if len(name) > maxLabelInName {
			break
		}
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' && (r != '.' || name[len(name)-1] == '.') {
			r = '_'
		}
		name = append(name, string(r)...)
	}
	return strings.TrimRight(string(name), "-.") + ".bin"
}
