package search

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// A read outside the text lands on a protected page and ends the test run.
func TestKernelStaysInsideTheText(t *testing.T) {
	size := os.Getpagesize()
	pages, err := unix.Mmap(-1, 0, 3*size, unix.PROT_NONE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(pages) })
	page := pages[size : 2*size]
	if err := unix.Mprotect(page, unix.PROT_READ|unix.PROT_WRITE); err != nil {
		t.Fatal(err)
	}
	for length := 1; length < 70; length++ {
		m := compile(t, false, strings.Repeat("x", length))
		for n := range 200 {
			for _, text := range [][]byte{page[:n], page[size-n:]} {
				if hit, ok := m.Find(text); ok {
					t.Fatalf("found %+v in zeros", hit)
				}
			}
		}
	}
}
