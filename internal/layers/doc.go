// Package layers has no code. Its tests keep the module's imports pointing down,
// from cmd to the features to dump to the leaves.
package layers
