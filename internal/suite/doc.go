// Package suite has no code. The checks and the benchmark beneath it need other
// programs, such as .NET, Wine or tshark, and never ship.
package suite
