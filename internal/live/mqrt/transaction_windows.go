//go:build amd64 || arm64

package mqrt

import (
	"syscall"
	"unsafe"
)

// iTransaction is the COM interface ITransaction of transact.h, in memory that mqrt.dll owns.
type iTransaction struct {
	methods *struct{ _, _, release, commit, abort uintptr }
}

type transaction struct {
	queue  *queue
	object *iTransaction
}

func (q *queue) Begin() (Transaction, error) {
	t := &transaction{queue: q}
	if err := q.service.call("MQBeginTransaction", uintptr(unsafe.Pointer(&t.object))); err != nil {
		return nil, err
	}
	return t, nil
}

func (t *transaction) Send(m *Message) (ID, error) {
	return t.queue.send(m, uintptr(unsafe.Pointer(t.object)))
}

func (t *transaction) Commit() error { return t.end(t.object.methods.commit) }

// Abort ignores a failure, as a transaction that is released without a commit is aborted too.
func (t *transaction) Abort() { _ = t.end(t.object.methods.abort) }

// end calls Commit or Abort. MSMQ allows only zeros as their three arguments.
func (t *transaction) end(method uintptr) error {
	result, _, _ := syscall.SyscallN(method, uintptr(unsafe.Pointer(t.object)), 0, 0, 0)
	_, _, _ = syscall.SyscallN(t.object.methods.release, uintptr(unsafe.Pointer(t.object)))
	if code := Code(result); code.failed() {
		return code
	}
	return nil
}
