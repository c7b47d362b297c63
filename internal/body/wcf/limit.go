package wcf

// defaultSizeLimit is the default MaxReceivedMessageSize of a binding. It bounds each envelope,
// as stored and after decompression, and a service takes a larger one for poison.
const defaultSizeLimit = 65536

const errOutgrows fault = "the envelope would grow past the 65,536 bytes that a default WCF service accepts"

// outgrows reports whether an edit took an envelope past the default limit.
// One that was past it already is for a service that has raised it.
func outgrows(before, after []envelope) bool {
	for i := range min(len(before), len(after)) {
		if len(before[i].plain) <= defaultSizeLimit && len(after[i].plain) > defaultSizeLimit {
			return true
		}
	}
	return false
}
