package textfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// Open opens a file that a user named, and words the two usual slips.
func Open(path string) (*os.File, error) {
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s does not exist; check the name and the current folder", path)
	case err == nil && info.IsDir():
		return nil, fmt.Errorf("%s is a folder; name a file in it", path)
	}
	return os.Open(path)
}
