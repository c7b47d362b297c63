//go:build !windows

package main

// prepareConsole returns what undoes its changes. Only Windows needs any.
func prepareConsole() (restore func()) { return func() {} }
