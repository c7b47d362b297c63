// Package archive is the container of the .mqa format: checksummed records inside a valid
// zstd stream. It knows nothing of messages; package dump fills the sections.
//
// Fixed-width numbers are little-endian. A uvarint is Go's unsigned varint (LEB128), a varint its zigzag form,
// and bytes a uvarint length followed by that many bytes. Checksums are CRC-32C.
//
// # Records
//
// A file is one header record (H), any number of block records (B) and one index record (I).
//
//	Offset     Size  Field
//	0          4     5D 2A 4D 18, the magic of a zstd skippable frame
//	4          4     Size of the rest of that frame: all of the record but its bodies section
//	8          4     MQAH, MQAB or MQAI
//	12         2     Format version, now 3
//	14         2     Number of sections, n
//	16         8     Archive id: random, and the same in every record of a file
//	24         8     Number of messages before this record
//	32         4     Number of messages in this record
//	36         16 n  For each section: id (2), codec (2), stored size (4), content size (4), checksum of the
//	                 stored bytes (4)
//	36 + 16 n  4     Checksum of everything above
//	40 + 16 n        The sections, in that order
//
// Codec 0 is no compression and codec 1 is one zstd frame. The bodies section always has codec 1 and comes last,
// outside the skippable frame, where zstd finds it. Every byte of a file is under one of these checksums, since
// zstd's own covers only decoded content.
//
//	Id       Section                  In    Content
//	1        Bodies                   B     The bodies end to end; their sizes are in the rows
//	2        Manifest                 H, I  JSON: user, machine, tool, command, created, only_copy,
//	                                        rewritten, new_hosts, repairs, redacted. The index repeats these and
//	                                        adds finished, messages, inputs, findings and a saved change's plan
//	3        Trailer                  I     The size of the index record (8 bytes). It ends the file, so the
//	                                        index is found from the end
//	4        Traits                   B     The block's dictionary: each distinct set of traits as bytes
//	5        Rows                     B     See below
//	6, 7, 8  Ids, labels, extensions  B     The values end to end, then each one's length as a uvarint, then
//	                                        the values' total size (4 bytes)
//	9        Properties               B     See below
//	10       Origins                  B     See below
//	11       URIs                     B     Optional; see below
//	12       Body index               B     Optional; see below
//	13       Fingerprints             B     A bit for each message, lowest first, then the 10-byte fingerprint
//	                                        of each whose bit is set. dump/identity.go defines it
//
// Sections 6 to 9 and 13 are left out when no message has anything to put there. A block closes at about 1 MiB or 4,096
// messages, or earlier when the writer syncs. A body of 1 MiB or more has a block of its own.
//
// # Traits
//
// Traits are what many messages share. Distributions and most filters need only these and the rows.
//
//	Type         Field
//	uvarint      Flags: 1 recoverable, 2 transactional, 4 JMS, 8 WCF, 16 signed in either way, 32 encrypted,
//	             64 carved, 128 redacted, 256 XML signature, 512 MSMQ's signature
//	uvarint × 3  Priority, class, acknowledged (0 unknown, 1 yes, 2 no, 3 rejected)
//	bytes × 6    Destination, response queue, admin queue, JMS state, unit of order, source
//	bytes × 2    Why the body is undecodable, WCF action
//	uvarint      Number of further addresses: those in the body, the extension and the label, the dead-
//	             letter queue, and the lists of a message sent to several queues
//	each         Field name as bytes; then 0 for the same address as the one before, or its length plus 1
//	             and the address
//
// The WCF, signed and encrypted flags and the last three rows are derived from bodies and extensions. A reader
// whose inspector is newer than the one named in the rows derives them again. The current inspector has version
// 3. A redacted message's extension is a JSON summary under the key mqrescue_redacted, from which its traits are
// derived.
//
// # Rows
//
//  1. A uvarint: the version of the inspector that derived the traits.
//  2. As bytes: the first 16 bytes of the SHA-256 of each entry of the traits section. A reader that knows them
//     all from earlier blocks need not decompress that section.
//  3. Five columns of one number a message: index into the traits, body size, time sent, expiry by MSMQ's
//     timers, and the deadline that also counts a bus's header (not in versions 1 and 2). Times are Unix
//     milliseconds, and −2⁶³ means none.
//
// A column is a varint base, a uvarint unit, one byte width (0 to 8), then width bytes a message. The value is
// base + unit × that number, modulo 2⁶⁴.
//
// # Properties
//
// Each message has a uvarint mask, then the fields whose bits are set.
//
//	Bit   Type     Field
//	0     bytes    Correlation id
//	1, 2  uvarint  App-specific value, body type
//	3, 4  uvarint  Nanoseconds beyond the millisecond of sending, and of expiry
//	5, 6  bytes    The msmq and jms objects of the JSON Lines record
//	7     bytes    A JSON object of the record's keys that the writer did not know
//
// # Origins
//
// Each message has a uvarint mask of the fields that differ from the message before it in the block; before the
// first, all are empty or zero. Bits 0 to 5 are followed by bytes: file, sender, receiver, machine, queue, hex
// SHA-256 of the original body. Bits 6 to 11 are followed by the difference as a varint: line, frame, seconds
// since the year 1, nanoseconds, lookup id, outgoing (0 or 1).
//
// If any message of the block needs it, a second run of entries follows, one for each message: a uvarint of
// flags (1 carved, 2 redacted, 4 sent without an answer), the difference of the offset as a varint, and bytes
// that say why the message is suspect.
//
// # URIs
//
// This index lets a search for an address pass over the bodies. An entry is :// and the bytes after it from ! to
// ~, up to the first ", < or >, and 128 bytes in all. Every :// in a body has one. So has every :\0/\0/, which
// is the same in UTF-16 of either byte order: its characters are those that follow behind one zero byte each,
// stored without it. An IPv4 address that does not follow :// is an entry too. A block lists 48 of those, and
// the entry * stands for the rest.
//
// The section is a uvarint count, then for each distinct entry its text as bytes and a bit set as bytes. Bit n
// mod 8 of byte n / 8 is set if a message with the block's nth traits holds the entry.
//
// In a block that also has a body index, the entries include the URIs that a body holds escaped, compressed or
// in pieces. A search relies on this section only there. It is left out if it would add more than 2% to the
// stored bodies.
//
// # Body index
//
// This section tells a search which bodies it must decode, and which ids the block cannot hold. A block has one
// if its bodies take 16 KiB or more.
//
//	Type           Field
//	uvarint        Version of the decoders that made it, now 3. A reader passes over any other
//	uvarint        Number of messages
//	uvarint pairs  A form, and how many messages in a row have it
//	uvarint        Number of probes, k
//	bytes          A Bloom filter of m bits. Empty if 2% of the stored bodies is too little room for one
//
// A form is a sum of flags: 1 may hold binary values, 2 holds a value from binary XML's dictionary, 4 holds an
// escape, 8 must always be decoded, 16 cannot be decoded to its end, 32 is in an unknown code page, 64 is in
// no known format.
//
// The filter has a key for each GUID with dashes, each 8 decimal digits in a row and each 16 hex digits in a
// row, in the bodies' bytes (UTF-8 or UTF-16) and in what they decode to. A binary GUID has the keys of its
// text.
//
//  1. Take the text as little-endian words of 8 characters, with bit 5 of each byte set. A GUID's words start at
//     0, 8, 16, 24 and 28.
//  2. Start with h = 0. For each word, multiply h XOR the word by 0x9E3779B97F4A7C15; the new h is the XOR of
//     the product's two 64-bit halves.
//  3. For i from 0 to k − 1, let x be h + i × (h with its halves swapped), modulo 2⁶⁴. Bit ⌊x × m / 2⁶⁴⌋ is set.
//
// rewrite adds to its input's filter, so that filter may still hold the keys of an old address.
//
// # Damage
//
// Past damage, a reader searches for the next head with a good checksum and this archive's id, which keeps it
// from taking an archive inside a body for its own blocks. The message counts in the heads then tell exactly
// which messages were lost, except at the end of a cut file.
//
// # Growth
//
// Readers pass over record kinds and section ids that they do not know, so a new column needs no new version. A
// change that an older reader would misread raises the version, and that reader then refuses the file by name.
// Version 2 differs from 1 in nothing but its number. Version 3 adds the fingerprints, which a copy must keep.
package archive
