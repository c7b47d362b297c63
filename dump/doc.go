// Package dump defines the [Message] that every other package handles, and
// reads and writes the archive that holds such messages.
package dump
