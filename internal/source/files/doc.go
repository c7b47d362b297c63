// Package files reads messages from JSON, and writes them as JSON Lines or
// body files. docs/formats.md describes the JSON Lines record.
package files
