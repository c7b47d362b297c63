package localsend

import (
	"os/user"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"
)

// RunsUnderLocalAccount reports whether only this machine knows the account of the process.
func RunsUnderLocalAccount() bool {
	var domain *uint16
	var status uint32
	if windows.NetGetJoinInformation(nil, &domain, &status) == nil {
		_ = windows.NetApiBufferFree((*byte)(unsafe.Pointer(domain))) // It fails only for a pointer that is not its own.
		if status != windows.NetSetupDomainName {
			return true // Outside a domain even SYSTEM is local.
		}
	}
	account, err := user.Current()
	computer, errComputer := windows.ComputerName()
	return err == nil && errComputer == nil && strings.HasPrefix(strings.ToUpper(account.Username), strings.ToUpper(computer)+`\`)
}
