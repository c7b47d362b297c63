//go:build amd64 || arm64

package mqrt

import (
	"os"

	"golang.org/x/sys/windows/registry"
)

// isClusterNode looks for the cluster's database, and for the settings of MSMQ roles, which are there while the cluster service is down too.
func isClusterNode() bool {
	for _, path := range []string{`Cluster`, `SOFTWARE\Microsoft\MSMQ\Clustered QMs`} {
		if key, err := registry.OpenKey(registry.LOCAL_MACHINE, path, registry.QUERY_VALUE); err == nil {
			_ = key.Close()
			return true
		}
	}
	return false
}

func notAvailable() error {
	if role := os.Getenv(RoleVariable); role != "" || isClusterNode() {
		return roleUnreachedError{role: role}
	}
	return ErrServiceNotAvailable
}
