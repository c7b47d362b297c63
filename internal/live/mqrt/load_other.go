//go:build !windows || !(amd64 || arm64)

package mqrt

// Load fails with [ErrNeedsWindows].
func Load() (Service, error) { return nil, ErrNeedsWindows }
