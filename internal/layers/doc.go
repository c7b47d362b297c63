// Package layers has no code. Its test keeps the module's imports pointing down:
// from cmd to the features, from those to dump, and from dump to the leaves.
package layers
