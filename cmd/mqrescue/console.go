//go:build !windows

package main

import "runtime"

// prepareConsole returns what undoes its changes. Only Windows needs any.
func prepareConsole() (restore func()) { return func() {} }

func systemVersion() string { return runtime.GOOS }
