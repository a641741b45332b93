// Package hostlist reads and matches lists of the hosts that may be reached.
package hostlist

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// All is the entry that stands for every name and address, on any port.
const All = "all"

const maxNameLength = 253

// A last label that starts with a digit could be an address in disguise, as 0x7f.1 is.
var namePattern = regexp.MustCompile(`^([a-z0-9_][a-z0-9_-]*\.)*[a-z_][a-z0-9_-]*$`)

// Target is a host and a port. It has a name or an address, never both.
type Target struct {
	Name string
	Addr netip.Addr
	Port uint16
}

// ParseTarget reads HOST:PORT, or else a host alone, which gets the given port.
func ParseTarget(text string, port uint16) (Target, error) {
	host := text
	if before, after, err := net.SplitHostPort(text); err == nil {
		number, err := strconv.ParseUint(after, 10, 16)
		if err != nil || number == 0 {
			return Target{}, errors.New("its port is not a number from 1 to 65535")
		}
		host, port = before, uint16(number)
	}
	if addr, err := netip.ParseAddr(strings.TrimSuffix(strings.TrimPrefix(host, "["), "]")); err == nil && addr.Zone() == "" {
		return Target{Addr: addr.Unmap(), Port: port}, nil
	}
	name := strings.TrimSuffix(strings.ToLower(host), ".")
	if len(name) > maxNameLength || !namePattern.MatchString(name) {
		return Target{}, errors.New("it is not a host's name or address")
	}
	return Target{Name: name, Port: port}, nil
}

// Host is the name or the address.
func (t Target) Host() string { return cmp.Or(t.Name, t.Addr.String()) }

func (t Target) String() string {
	if t.Port == 0 {
		return t.Host()
	}
	return net.JoinHostPort(t.Host(), strconv.Itoa(int(t.Port)))
}

// IsLocalhost reports whether the target is this machine under its usual name or addresses.
func (t Target) IsLocalhost() bool {
	return t.Name == "localhost" || t.Addr == netip.AddrFrom4([4]byte{127, 0, 0, 1}) || t.Addr == netip.IPv6Loopback()
}

// entry is one item of a list. Port 0 means 80 and 443.
type entry struct {
	Target
	all        bool
	subdomains bool
	network    netip.Prefix
}

func parse(text string) (entry, error) {
	if text == All || text == "*" {
		return entry{all: true}, nil
	}
	if network, err := netip.ParsePrefix(text); err == nil {
		return entry{network: network.Masked()}, nil
	}
	if strings.Contains(text, "/") {
		return entry{}, errors.New("it has a scheme or a path")
	}
	host, subdomains := strings.CutPrefix(text, "*.")
	target, err := ParseTarget(host, 0)
	if err == nil && subdomains && target.Name == "" {
		err = errors.New("an address has no subdomains")
	}
	if err == nil && !subdomains && target.String() == All {
		err = errors.New("it would be stored as all, which allows every host")
	}
	return entry{Target: target, subdomains: subdomains}, err
}

// Clean checks an entry, and gives the one way of writing it that a List holds.
func Clean(text string) (string, error) {
	e, err := parse(strings.ToLower(strings.TrimSpace(text)))
	switch {
	case err != nil:
		return "", fmt.Errorf(`%.80q cannot be allowed: %w; write it like example.com, "*.example.com", example.com:8080, 10.0.0.5, 10.0.0.0/24 or all`, text, err)
	case e.all:
		return All, nil
	case e.network.IsValid():
		return e.network.String(), nil
	case e.subdomains:
		return "*." + e.String(), nil
	default:
		return e.String(), nil
	}
}

func (e entry) matches(t Target) bool {
	switch {
	case e.all:
		return true
	case t.Port != e.Port && (e.Port != 0 || t.Port != 80 && t.Port != 443):
		return false
	case e.network.IsValid():
		return e.network.Contains(t.Addr)
	case e.subdomains:
		return strings.HasSuffix(t.Name, "."+e.Name)
	default:
		return e.Name == t.Name && e.Addr == t.Addr || e.Name == "localhost" && t.IsLocalhost()
	}
}

// List holds entries as Clean gives them. An empty one allows nothing.
type List []string

func (l List) entries() []entry {
	var entries []entry
	for _, text := range l {
		if e, err := parse(text); err == nil {
			entries = append(entries, e)
		}
	}
	return entries
}

// HasAll reports whether the list holds All.
func (l List) HasAll() bool { return slices.Contains(l, All) }

// Allows reports whether any entry matches the target.
func (l List) Allows(t Target) bool {
	return slices.ContainsFunc(l.entries(), func(e entry) bool { return e.matches(t) })
}

// Names reports whether an entry other than All matches the target.
func (l List) Names(t Target) bool {
	return slices.ContainsFunc(l.entries(), func(e entry) bool { return !e.all && e.matches(t) })
}

// Localhost lists the entries that name a port of this machine, one for each port.
func (l List) Localhost() []Target {
	var targets []Target
	for _, e := range l.entries() {
		taken := slices.ContainsFunc(targets, func(t Target) bool { return t.Port == e.Port })
		if e.IsLocalhost() && !e.subdomains && e.Port != 0 && !taken {
			targets = append(targets, e.Target)
		}
	}
	return targets
}
