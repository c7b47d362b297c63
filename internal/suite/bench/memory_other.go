//go:build !linux

package main

import "os"

// Peak memory is measured on Linux only.
func peakMemory(*os.ProcessState) int64 { return 0 }

func forgetOwnPeak() {}
