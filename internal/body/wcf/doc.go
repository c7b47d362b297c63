// Package wcf reads and edits the message bodies of WCF's NetMsmqBinding.
//
// A body is MC-NMF framing around one SOAP envelope (a singleton) or several (a
// sessiongram). Envelopes are binary XML (MC-NBFX, with the dictionaries of
// MC-NBFS and MC-NBFSE), text XML or MTOM, and may be compressed.
//
// A Parser finds the addresses, and a Splicer changes them. A Walker visits, changes
// or prints every value. The parser checks the structure of the whole body, but it resolves
// namespaces and decodes values only where it looks for addresses.
package wcf
