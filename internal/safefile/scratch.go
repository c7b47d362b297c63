package safefile

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
)

// Scratch is a private temporary file that is gone once it is closed.
type Scratch struct {
	*os.File
	named bool
}

// CreateScratch opens a Scratch in the system's temporary folder.
func CreateScratch() (*Scratch, error) {
	f, err := OpenPrivate(filepath.Join(os.TempDir(), "mqrescue-"+rand.Text()), os.O_RDWR|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return nil, fmt.Errorf("cannot make a temporary file: %w; point TMPDIR (TMP on Windows) at a folder with room", err)
	}
	// Where an open file can lose its name, not even kill -9 leaves it behind.
	return &Scratch{File: f, named: os.Remove(f.Name()) != nil}, nil
}

// Close closes and removes the file.
func (s *Scratch) Close() error {
	err := s.File.Close()
	if s.named && err == nil {
		return os.Remove(s.Name())
	}
	return err
}
