// Package files reads and writes messages as JSON Lines, and writes their
// bodies as files. docs/commands.md describes the JSON Lines record.
package files
