//go:build !windows

package localsend

// RunsUnderLocalAccount is false where no MSMQ service runs.
func RunsUnderLocalAccount() bool { return false }
