package busheader

// IsFault reports whether reason is the text of an error about headers that cannot be read.
func IsFault(reason string) bool {
	f := fault(reason)
	return f == errNServiceBus || f == errRebus || f == errMassTransit || f == errOpaque
}
