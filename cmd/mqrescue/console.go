package main

// prepareConsole is a placeholder. It returns what undoes its changes.
func prepareConsole() (restore func()) { return func() {} }
