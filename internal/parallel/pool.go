package parallel

import "sync"

// maxPooled is more than a block of MSMQ's largest messages needs. Every
// processor may keep what is pooled, so larger buffers go to the collector.
const maxPooled = 8 << 20

// Pool reuses values that hold buffers. The zero value is ready.
type Pool[T any] struct{ pool sync.Pool }

// Get returns a value that was put back, or else a new zero one.
func (p *Pool[T]) Get() *T {
	if value, ok := p.pool.Get().(*T); ok {
		return value
	}
	return new(T)
}

// Put hands back a value whose buffers take size bytes.
func (p *Pool[T]) Put(value *T, size int) {
	if size <= maxPooled {
		p.pool.Put(value)
	}
}
