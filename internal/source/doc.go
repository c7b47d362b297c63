// Package source has no code. The packages beneath it read messages from files,
// captures, storage and WebLogic, and pick among them. Start with input.
package source
