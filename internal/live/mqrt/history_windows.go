//go:build amd64 || arm64

package mqrt

import "slices"

func (s *service) LastFailure(name string) (reason string) {
	// MSMQ 3.0 keeps no history, and fails the call.
	_ = s.manage("QUEUE="+name, func(_ uint32, v *variant) {
		columns := elements[variant](v, vtVariant)
		if len(columns) < 2 {
			return
		}
		statuses, times := elements[uint32](&columns[0], vtUI4), elements[uint32](&columns[1], vtI4)
		if len(times) > 0 && len(times) == len(statuses) {
			reason = connectionFailure(statuses[slices.Index(times, slices.Max(times))])
		}
	}, statusHistory)
	return reason
}

// connectionFailure words a status from PROPID_MGMT_QUEUE_CONNECTION_HISTORY (MS-MQMQ 2.3.12.25).
func connectionFailure(status uint32) string {
	switch status {
	case 0x80000001:
		return "the host did not answer MSMQ's ping"
	case 0x80000002, 0x80000003, 0x80000005, 0x8000000D:
		return "this machine could not set up a socket"
	case 0x80000004:
		return "no connection could be made"
	case 0x80000006, 0x80000007:
		return "the connection broke while sending"
	case 0x80000008:
		return "the host name could not be resolved"
	case 0x80000009:
		return "the server's certificate could not be validated"
	case 0x8000000A:
		return "the limit on connections was reached"
	case 0x8000000B:
		return "the far service refused the connection, perhaps as its quota is full"
	case 0x8000000C:
		return "the directory service could not be reached"
	}
	return ""
}
