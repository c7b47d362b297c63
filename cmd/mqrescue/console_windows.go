package main

import (
	"fmt"
	"os"

	"golang.org/x/sys/windows"
)

// prepareConsole lets progress bars move the cursor, and returns what undoes that.
//
// The code page is left alone: Go writes to a console in UTF-16 whatever it is,
// and it is shared with the shell, which would keep the change after a crash.
func prepareConsole() (restore func()) {
	handle := windows.Handle(os.Stderr.Fd())
	var mode uint32
	if windows.GetConsoleMode(handle, &mode) != nil ||
		windows.SetConsoleMode(handle, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) != nil {
		return func() {}
	}
	return func() { _ = windows.SetConsoleMode(handle, mode) }
}

func systemVersion() string {
	v := windows.RtlGetVersion()
	return fmt.Sprintf("Windows %d.%d.%d (elevated: %t)", v.MajorVersion, v.MinorVersion, v.BuildNumber, windows.GetCurrentProcessToken().IsElevated())
}
