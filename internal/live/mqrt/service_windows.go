//go:build amd64 || arm64

package mqrt

import (
	"fmt"
	"os"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"
)

// maxName bounds a format name, in UTF-16 units.
const maxName = 1 << 16

// Property ids of queues and of the management interface.
const (
	queuePathName    = 103
	queueLabel       = 108
	queueTransaction = 113

	machineActive    = 1
	machinePrivate   = 2
	machineConnected = 4
	machineType      = 5
	machineBytes     = 6
	machineGUID      = 202

	statusPath          = 1
	statusLocation      = 4
	statusTransactional = 5
	statusMessages      = 7
	statusBytes         = 8
	statusJournal       = 9
	statusState         = 11
	statusNextHops      = 12
	statusUnread        = 19
	statusUnacked       = 20
	statusHistory       = 25
	statusSubqueues     = 27
)

type service struct {
	dll   *windows.LazyDLL
	procs map[string]*windows.LazyProc
	// host is the machine whose management interface is asked, or empty for this one.
	host string
}

// Load opens mqrt.dll from the system folder and from nowhere else, since the
// program is often run as an administrator from a folder that others can write to.
func Load() (Service, error) {
	s := &service{dll: windows.NewLazySystemDLL("mqrt.dll"), procs: map[string]*windows.LazyProc{}}
	if err := s.dll.Load(); err != nil {
		return nil, fmt.Errorf("the system folder has no usable mqrt.dll, so Message Queuing is not installed here; "+
			"run this on the machine that holds the queue, or turn on the Windows feature 'MSMQ-Server': %w", err)
	}
	for name := range strings.FieldsSeq(`MQOpenQueue MQCloseQueue MQReceiveMessageByLookupId MQSendMessage MQBeginTransaction
		MQCreateQueue MQDeleteQueue MQPathNameToFormatName MQMgmtGetInfo MQMgmtAction MQGetMachineProperties MQFreeMemory`) {
		s.procs[name] = s.dll.NewProc(name)
	}
	return s, nil
}

// call returns nil for MQ_OK and for the warnings, whose severity bit is clear.
//
//go:uintptrescapes
func (s *service) call(name string, args ...uintptr) error {
	proc := s.procs[name]
	if err := proc.Find(); err != nil {
		return fmt.Errorf("this mqrt.dll lacks %s; repair the Windows feature 'MSMQ-Server': %w", name, err)
	}
	result, _, _ := proc.Call(args...)
	switch code := Code(result); {
	case code == ErrServiceNotAvailable && s.host != "":
		return ErrMachineNotAvailable
	case code == ErrServiceNotAvailable:
		return notAvailable()
	case code.failed():
		return code
	}
	return nil
}

func (c Code) failed() bool { return c&0x80000000 != 0 }

// refusesRequest reports whether a read might succeed with fewer properties.
// One that a service does not know may also count as a wrong parameter.
func (c Code) refusesRequest() bool {
	const invalidParameter, unsupportedOperation, invalidArgument = 0xC00E0006, 0xC00E006A, 0x80070057
	return c.aboutProperties() || c == invalidParameter || c == unsupportedOperation || c == invalidArgument
}

// idleIfAbsent gives the management calls one answer for a queue that the service does not have in memory.
func idleIfAbsent(err error) error {
	if codeOf(err) == ErrQueueNotFound {
		return ErrQueueNotActive
	}
	return err
}

func wide(text string) ([]uint16, error) {
	units, err := windows.UTF16FromString(text)
	if err != nil {
		return nil, fmt.Errorf("%q holds a NUL character, which MSMQ does not allow", text)
	}
	return units, nil
}

// manage asks about an object, and passes each answer to read before freeing it.
func (s *service) manage(object string, read func(id uint32, v *variant), ids ...uint32) error {
	name, err := wide(object)
	if err != nil {
		return err
	}
	var host *uint16
	if s.host != "" {
		if host, err = windows.UTF16PtrFromString(s.host); err != nil {
			return err
		}
	}
	var p properties
	for _, id := range ids {
		p.add(id, variant{kind: vtNull})
	}
	if err := s.call("MQMgmtGetInfo", uintptr(unsafe.Pointer(host)), uintptr(unsafe.Pointer(&name[0])), uintptr(unsafe.Pointer(p.list()))); err != nil {
		return err
	}
	for i, id := range ids {
		read(id, &p.values[i])
		p.values[i].release(s.free)
	}
	return nil
}

func (s *service) free(address uintptr) {
	if address != 0 {
		_ = s.call("MQFreeMemory", address) // It returns nothing.
	}
}

func (s *service) At(host string) Manager { return &service{dll: s.dll, procs: s.procs, host: host} }

func (s *service) GUID() ([16]byte, error) {
	var p properties
	defer p.reset()
	guid := new([16]byte)
	p.guid(machineGUID, guid)
	err := s.call("MQGetMachineProperties", 0, 0, uintptr(unsafe.Pointer(p.list())))
	return *guid, err
}

func (s *service) Machine() (m Machine, err error) {
	m.Bytes = -1
	if s.host == "" {
		m.NodeOfCluster = os.Getenv(RoleVariable) == "" && isClusterNode()
		if m.Name, err = windows.ComputerName(); err != nil {
			return m, fmt.Errorf("read the computer's name: %w", err)
		}
	}
	read := func(id uint32, v *variant) {
		switch id {
		case machineActive:
			m.Active = v.texts()
		case machinePrivate:
			m.Private = v.texts()
		case machineConnected:
			m.Offline = v.text() == StateDisconnected
		case machineType:
			m.Version = v.text()
		case machineBytes:
			if v.kind == vtI8 || v.kind == vtUI8 {
				m.Bytes = int64(v.value)
			}
		}
	}
	if err := s.manage("MACHINE", read, machineActive, machinePrivate); err != nil {
		return m, fmt.Errorf("list the queues: %w", err)
	}
	// These only add detail.
	_ = s.manage("MACHINE", read, machineConnected, machineType)
	_ = s.manage("MACHINE", read, machineBytes)
	return m, nil
}

func (s *service) Status(name string) (Status, error) {
	var status Status
	object := "QUEUE=" + name
	if err := s.manage(object, status.read, statusLocation, statusMessages, statusState); err != nil {
		// Only an outgoing queue needs a state.
		if !codeOf(err).refusesRequest() || s.manage(object, status.read, statusLocation, statusMessages) != nil || status.Outgoing {
			return Status{}, fmt.Errorf("read the state of %s: %w", name, idleIfAbsent(err))
		}
	}
	// One property that does not apply to this queue or version can fail a whole call.
	details := []uint32{statusPath, statusTransactional, statusBytes, statusJournal}
	if status.Outgoing {
		details = append(details, statusNextHops, statusUnread, statusUnacked)
	} else {
		details = append(details, statusSubqueues)
	}
	if s.manage(object, status.read, details...) != nil {
		for _, id := range details {
			_ = s.manage(object, status.read, id)
		}
	}
	return status, nil
}

func (s *Status) read(id uint32, v *variant) {
	switch id {
	case statusPath:
		s.Path = v.text()
	case statusLocation:
		s.Outgoing = v.text() == "REMOTE"
	case statusTransactional:
		s.Transactional = v.text()
	case statusMessages:
		s.Messages = v.number()
	case statusBytes:
		s.Bytes = v.number()
	case statusJournal:
		s.JournalMessages = v.number()
	case statusState:
		s.State = v.text()
	case statusNextHops:
		s.NextHops = v.texts()
	case statusUnread:
		s.Unread = v.number()
	case statusUnacked:
		s.Unacknowledged = v.number()
	case statusSubqueues:
		s.Subqueues = v.texts()
	}
}

func (s *service) Pause(name string) error  { return s.act(name, "PAUSE") }
func (s *service) Resume(name string) error { return s.act(name, "RESUME") }

func (s *service) act(name, action string) error {
	object, err := wide("QUEUE=" + name)
	if err != nil {
		return err
	}
	verb := windows.StringToUTF16Ptr(action)
	if err := s.call("MQMgmtAction", 0, uintptr(unsafe.Pointer(&object[0])), uintptr(unsafe.Pointer(verb))); err != nil {
		return fmt.Errorf("%s %s: %w", strings.ToLower(action), name, idleIfAbsent(err))
	}
	return nil
}

func (s *service) FormatName(path string) (string, error) {
	widePath, err := wide(path)
	if err != nil {
		return "", err
	}
	for size := uint32(256); ; {
		name, length := make([]uint16, size), size
		err := s.call("MQPathNameToFormatName", uintptr(unsafe.Pointer(&widePath[0])),
			uintptr(unsafe.Pointer(&name[0])), uintptr(unsafe.Pointer(&length)))
		switch {
		case err == nil:
			return windows.UTF16ToString(name), nil
		case !codeOf(err).shortBuffer() || length <= size || length > maxName:
			return "", fmt.Errorf("look up %s: %w", path, err)
		}
		size = length
	}
}

func (s *service) Create(path, label string, transactional bool) (string, error) {
	widePath, err := wide(path)
	if err != nil {
		return "", err
	}
	wideLabel, err := wide(label)
	if err != nil {
		return "", err
	}
	security, err := openToSenders()
	if err != nil {
		return "", fmt.Errorf("create %s: %w", path, err)
	}
	var p properties
	defer p.reset()
	p.text(queuePathName, widePath)
	p.text(queueLabel, wideLabel)
	if transactional {
		p.scalar(queueTransaction, vtUI1, 1)
	}
	// A path has at most 256 + 124 characters, so any format name for it fits.
	name := make([]uint16, 512)
	length := uint32(len(name))
	if err := s.call("MQCreateQueue", uintptr(unsafe.Pointer(security)), uintptr(unsafe.Pointer(p.list())),
		uintptr(unsafe.Pointer(&name[0])), uintptr(unsafe.Pointer(&length))); err != nil {
		return "", fmt.Errorf("create %s: %w", path, err)
	}
	return windows.UTF16ToString(name), nil
}

// openToSenders gives this user and administrators MQSEC_QUEUE_GENERIC_ALL, and
// lets everyone else send. The default may not (MS-MQDMPR 3.1.7.1.3.1).
func openToSenders() (*windows.SECURITY_DESCRIPTOR, error) {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return nil, err
	}
	return windows.SecurityDescriptorFromString(
		"D:(A;;0xf003f;;;" + user.User.Sid.String() + ")(A;;0xf003f;;;BA)(A;;0x20024;;;WD)(A;;0x4;;;AN)")
}

func (s *service) Delete(name string) error {
	wideName, err := wide(name)
	if err != nil {
		return err
	}
	if err := s.call("MQDeleteQueue", uintptr(unsafe.Pointer(&wideName[0]))); err != nil {
		return fmt.Errorf("delete %s: %w", name, err)
	}
	return nil
}

func (s *service) Open(name string, mode Mode) (Queue, error) {
	const adminAccess, denyReceiveShare = 0x80, 1
	if err := mode.Check(name); err != nil {
		return nil, err
	}
	wideName, err := wide(name)
	if err != nil {
		return nil, err
	}
	access, share := uintptr(mode.Access), uintptr(0)
	if mode.Outgoing {
		access |= adminAccess
	}
	if mode.Exclusive {
		share = denyReceiveShare
	}
	q := &queue{service: s}
	if err := s.call("MQOpenQueue", uintptr(unsafe.Pointer(&wideName[0])), access, share, uintptr(unsafe.Pointer(&q.handle))); err != nil {
		return nil, mode.Explain(name, err)
	}
	return q, nil
}
