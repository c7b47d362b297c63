// Package dump defines the [Message] that every other package handles, and
// reads and writes the archive that holds such messages.
//
// # Where to start
//
// A rescue takes three packages, and the example in the first one uses them all:
//
//   - [github.com/mqrescue/mqrescue/dump/source] opens a capture, an export or an archive, and selects messages.
//   - [github.com/mqrescue/mqrescue/replay/rewrite] changes their addresses, and writes a new archive.
//   - [github.com/mqrescue/mqrescue/replay] sends an archive, and accounts for each message.
//
// To work on one archive, use [Open] and [Reader.Messages], or [Create] and [Writer.Write].
// [Reader.Blocks] is much quicker where the addresses, sizes and times are enough,
// and the examples of [Block] show how to select, scan and change messages in bulk.
//
// # Damage
//
// An iterator that yields a [DamageError] goes on with the next intact message.
// Any other error is its last.
//
// # Compatibility
//
// An archive that any release wrote opens in every later one. A program that follows the
// examples and the manual keeps working, and the fields of a [Message] stay. Other names may
// change, and CHANGELOG.md then gives the upgrade step. [Block.BodyIndex], [Block.URIHolders],
// [Block.EditAlike] and [Writer.SetPlan] serve only this module's other packages.
package dump
