package address

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"unicode"
)

// maxHostLength is the length of Computer in MS-MQMQ 2.1.1.
const maxHostLength = 256

// ParseIP returns the IP address that host spells, with or without brackets.
// Octets with leading zeros are not an address: some programs read them as octal.
func ParseIP(host string) (netip.Addr, bool) {
	ip, err := netip.ParseAddr(unbracket(host))
	return ip.Unmap(), err == nil
}

// IP returns the host as an IP address, if it is one.
func (a Address) IP() (netip.Addr, bool) { return ParseIP(a.Host) }

// IsLocal reports whether the host is "." or localhost, which mean whichever machine reads the address.
func (a Address) IsLocal() bool { return HostKey(a.Host) == "localhost" }

// HostKey is equal for all spellings of one host. It is the usual text of an
// IP address, or a name in lower case without a final dot; "." is localhost.
func HostKey(host string) string {
	if ip, ok := ParseIP(host); ok {
		return ip.String()
	}
	if host == "." {
		return "localhost"
	}
	return strings.ToLower(strings.TrimSuffix(host, "."))
}

func unbracket(host string) string {
	if len(host) > 2 && host[0] == '[' && host[len(host)-1] == ']' {
		return host[1 : len(host)-1]
	}
	return host
}

// CheckHost says why host, as a user typed it, is neither an IP address nor a computer name.
func CheckHost(host string) error {
	if ip, ok := ParseIP(host); ok {
		if ip.Zone() != "" {
			return errors.New("an IPv6 zone means something on one machine only; leave out the % and what follows")
		}
		return nil
	}
	switch {
	case host == "":
		return errors.New("the host is empty")
	case host == ".":
		return nil
	case len(host) > maxHostLength:
		return fmt.Errorf("the host is longer than %d bytes", maxHostLength)
	case strings.Contains(host, ":"):
		return errors.New("it is not an IPv6 address, and a host takes no port")
	case isRange(host):
		return errors.New("it reads as a range of addresses; give each host a rule of its own, or write a CIDR block such as 192.0.2.0/28")
	case isNumeric(host):
		return numericHostError(host)
	}
	for label := range strings.SplitSeq(strings.TrimSuffix(host, "."), ".") {
		if label == "" {
			return errors.New("a host name has no empty part between dots")
		}
		for _, r := range label {
			if !isHostRune(r) {
				return fmt.Errorf("a host name cannot hold %q", r)
			}
		}
		if strings.Trim(label, "-_") == "" {
			return errors.New("a host name needs a letter or digit between dots")
		}
	}
	return nil
}

// isRange reports whether host is an IPv4 address, a dash and a number or another address.
func isRange(host string) bool {
	first, last, _ := strings.Cut(host, "-")
	_, isIP := ParseIP(first)
	return isIP && isDigits(strings.NewReplacer(".", "", "-", "").Replace(last))
}

// isHostRune reports whether r can stand between the dots of a host name.
func isHostRune(r rune) bool {
	return r == '-' || r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r)
}

// isNumeric reports whether host starts out as an IPv4 address, or is a
// number that inet_aton would read as one.
func isNumeric(host string) bool {
	labels := strings.Split(strings.ToLower(strings.TrimSuffix(host, ".")), ".")
	numbers := 0
	for _, label := range labels {
		hex, isHex := strings.CutPrefix(label, "0x")
		if !isDigits(label) && (!isHex || strings.Trim(hex, "0123456789abcdef") != "") {
			break
		}
		numbers++
	}
	return numbers == len(labels) || numbers == 3 && len(labels) == 4
}

func numericHostError(host string) error {
	for octet := range strings.SplitSeq(host, ".") {
		if len(octet) > 1 && octet[0] == '0' && isDigits(octet) {
			return fmt.Errorf("%s is ambiguous, since some programs read a leading zero as octal; write the number without it", octet)
		}
	}
	return errors.New("an IPv4 address is four numbers from 0 to 255 with dots between them")
}

func isDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }
