package input

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"
)

// maxOpenFiles stays well below the smallest usual limit of a process, 256.
const maxOpenFiles = 64

// handles keeps few files open, however many inputs a command reads side by side.
type handles struct {
	mutex sync.Mutex
	// open has the file that was opened last at its end.
	open []*handle
}

// handle reads one file, and opens it again whenever it had to make room for others.
type handle struct {
	all  *handles
	path string

	file *os.File
	// first tells this file from another that has taken its name.
	first   fs.FileInfo
	readers int
}

func (h *handle) ReadAt(p []byte, offset int64) (int, error) {
	file, err := h.acquire()
	if err != nil {
		return 0, err
	}
	defer h.release()
	return file.ReadAt(p, offset)
}

func (h *handle) acquire() (*os.File, error) {
	h.all.mutex.Lock()
	defer h.all.mutex.Unlock()
	if h.file == nil {
		if idle := slices.IndexFunc(h.all.open, func(o *handle) bool { return o.readers == 0 }); idle >= 0 && len(h.all.open) >= maxOpenFiles {
			h.all.open[idle].shut()
		}
		if err := h.openFile(); err != nil {
			return nil, err
		}
		h.all.open = append(h.all.open, h)
	}
	h.readers++
	return h.file, nil
}

func (h *handle) openFile() error {
	file, err := os.Open(h.path)
	if err != nil {
		return openError(h.path, err)
	}
	info, err := file.Stat()
	if h.first == nil {
		h.first = info
	} else if err == nil && !os.SameFile(h.first, info) {
		err = fmt.Errorf("%s was replaced while it was being read; run the command again", h.path)
	}
	if err != nil {
		_ = file.Close() // Nothing was written.
		return err
	}
	h.file = file
	return nil
}

func (h *handle) release() {
	h.all.mutex.Lock()
	defer h.all.mutex.Unlock()
	h.readers--
}

// Close gives up the open file. A later read opens it again.
func (h *handle) Close() error {
	h.all.mutex.Lock()
	defer h.all.mutex.Unlock()
	if h.file != nil && h.readers == 0 {
		h.shut()
	}
	return nil
}

func (h *handle) shut() {
	_ = h.file.Close() // Nothing was written.
	h.file = nil
	h.all.open = slices.DeleteFunc(h.all.open, func(o *handle) bool { return o == h })
}
