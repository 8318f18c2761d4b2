package policy

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
)

// Localhost is the name under which every spelling of this machine's own address is listed.
const Localhost = "localhost"

// An Endpoint is a host and a port that something wants to reach.
type Endpoint struct {
	// Host is a name in lower case with no final dot, or an IP address.
	Host string
	Port int
}

// hostName matches a name as DNS and the hosts file know it.
var hostName = lazy.Regexp(`^([a-z0-9_][a-z0-9_-]*\.)*[a-z0-9_][a-z0-9_-]*$`)

// endsInNumber matches the odd spellings of an address, such as 0x7f.1, which some resolvers take.
var endsInNumber = lazy.Regexp(`(^|\.)(\d+|0x[0-9a-f]*)$`)

const maxHostLength = 253

// parseHost returns a name or an address in the form that is compared.
func parseHost(spelled string) (string, error) {
	host := strings.TrimSuffix(strings.ToLower(strings.Trim(spelled, "[]")), ".")
	if address, err := netip.ParseAddr(host); err == nil && address.Zone() == "" {
		return hostOf(address), nil
	}
	if len(host) > maxHostLength || !hostName().MatchString(host) || endsInNumber().MatchString(host) {
		return "", fmt.Errorf("%.100q is not a host's name or address", spelled)
	}
	return host, nil
}

// hostOf returns an address in the form that is compared.
func hostOf(address netip.Addr) string {
	address = address.Unmap().WithZone("")
	if address == netip.IPv6Loopback() || address == netip.AddrFrom4([4]byte{127, 0, 0, 1}) {
		return Localhost
	}
	return address.String()
}

// EndpointAt returns the Endpoint of an IP address and a port.
func EndpointAt(address netip.AddrPort) Endpoint {
	return Endpoint{Host: hostOf(address.Addr()), Port: int(address.Port())}
}

// ParseEndpoint parses host:port. For a host alone it takes usualPort.
func ParseEndpoint(spelled string, usualPort int) (Endpoint, error) {
	host, port := spelled, usualPort
	if name, digits, err := net.SplitHostPort(spelled); err == nil {
		number, err := strconv.ParseUint(digits, 10, 16)
		if err != nil || number == 0 {
			return Endpoint{}, fmt.Errorf("%.100q has no valid port", spelled)
		}
		host, port = name, int(number)
	}
	host, err := parseHost(host)
	return Endpoint{Host: host, Port: port}, err
}

// String returns host:port, or for the port zero only the host.
func (e Endpoint) String() string {
	if e.Port == 0 {
		return e.Host
	}
	return net.JoinHostPort(e.Host, strconv.Itoa(e.Port))
}

// Entry returns the entry of ALLOWED_HOSTS that the person is offered for the Endpoint.
func (e Endpoint) Entry() string {
	if _, err := netip.ParseAddr(e.Host); err != nil && e.Host != Localhost && (e.Port == 80 || e.Port == 443) {
		return e.Host
	}
	return e.String()
}

// IsPrivate reports whether the Endpoint is, by its spelling alone, not on the public internet.
func (e Endpoint) IsPrivate() bool {
	address, err := netip.ParseAddr(e.Host)
	return e.Host == Localhost || strings.HasSuffix(e.Host, "."+Localhost) || (err == nil && !IsPublic(address))
}

// notPublic are the ranges that netip does not call private: shared, reserved, and those that wrap an IPv4 address.
var notPublic = strings.Fields(`0.0.0.0/8 100.64.0.0/10 192.0.0.0/24 198.18.0.0/15 240.0.0.0/4
	64:ff9b::/32 2001::/32 2002::/16 ::/96 fec0::/10`)

// IsPublic reports whether an address is on the public internet, and so is none of this machine's or its network's.
func IsPublic(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	holdsIt := func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(address) }
	return address.IsGlobalUnicast() && !address.IsPrivate() && !slices.ContainsFunc(notPublic, holdsIt)
}

// Hosts are entries of ALLOWED_HOSTS, as ParseHostEntry returns them.
type Hosts []string

// ParseHostEntry parses host, host:port or *.example.com. It also takes an address as it is pasted from a browser.
func ParseHostEntry(typed string) (string, error) {
	spelled := strings.TrimSpace(typed)
	if _, rest, hasScheme := strings.Cut(spelled, "://"); hasScheme {
		spelled, _, _ = strings.Cut(rest, "/")
	}
	if spelled == "*" {
		return "", fmt.Errorf("%q would be every host; NETWORK=true allows that", typed)
	}
	spelled, isWild := strings.CutPrefix(spelled, "*.")
	e, err := ParseEndpoint(spelled, 0)
	_, addressErr := netip.ParseAddr(e.Host)
	switch {
	case err != nil:
		return "", err
	case isWild && (addressErr == nil || e.IsPrivate()):
		return "", fmt.Errorf("%q can have no * before it", spelled)
	case isWild:
		return "*." + e.String(), nil
	case e.Host == Localhost && e.Port == 0:
		return "", fmt.Errorf("%q needs a port, as in localhost:5432", typed)
	}
	return e.String(), nil
}

// ParseHosts parses a list of entries.
func ParseHosts(value any) (Hosts, error) {
	entries, err := ParseNames(value)
	for i := 0; i < len(entries) && err == nil; i++ {
		entries[i], err = ParseHostEntry(entries[i])
	}
	return entries, err
}

// holdsHost reports whether an entry allows all that another does.
func holdsHost(outer, inner string) bool {
	split := func(entry string) (host, port string) {
		if host, port, err := net.SplitHostPort(entry); err == nil {
			return host, port
		}
		return entry, ""
	}
	outerHost, outerPort := split(outer)
	innerHost, innerPort := split(inner)
	parent, isWild := strings.CutPrefix(outerHost, "*")
	return (outerPort == "" || outerPort == innerPort) &&
		(outerHost == innerHost || (isWild && strings.HasSuffix(innerHost, parent)))
}

// Holds reports whether some entry allows all that this one does.
func (h Hosts) Holds(entry string) bool {
	return slices.ContainsFunc(h, func(listed string) bool { return holdsHost(listed, entry) })
}

// Allows reports whether some entry names an Endpoint.
func (h Hosts) Allows(e Endpoint) bool { return h.Holds(e.String()) }

// LocalPorts returns the ports of the entries for this machine.
func (h Hosts) LocalPorts() (ports []int) {
	for _, entry := range h {
		if e, err := ParseEndpoint(entry, 0); err == nil && e.Host == Localhost {
			ports = append(ports, e.Port)
		}
	}
	return ports
}

// NetworkAsk is the value of NETWORK under which commands reach ALLOWED_HOSTS, and others if the person agrees.
const NetworkAsk = "ask"

// SetNetwork sets NETWORK from a value as the person writes it.
func (s *Settings) SetNetwork(value any) (err error) {
	s.Network, s.AsksForHosts = false, strings.EqualFold(Unquoted(value), NetworkAsk)
	if !s.AsksForHosts {
		if s.Network, err = ParseSwitch(value); err != nil {
			return fmt.Errorf("%q is not one of ask, true, false", Unquoted(value))
		}
	}
	return nil
}

// NetworkSetting returns NETWORK as it is written: ask, true or false.
func (s Settings) NetworkSetting() string {
	if s.AsksForHosts {
		return NetworkAsk
	}
	return strconv.FormatBool(s.Network)
}

// Hosts returns the hosts that need no question under NETWORK=ask. Unlike all else in a policy, they grow when the
// person adds one, so that no running server has to be set up anew for that.
func (s Settings) Hosts() Hosts {
	switch {
	case !s.AsksForHosts:
		return nil
	case s.liveHosts != nil:
		return *s.liveHosts.Load()
	}
	return s.AllowedHosts
}

// SetAllowedHosts replaces the hosts with some that do not follow the config file.
func (s *Settings) SetAllowedHosts(hosts Hosts, source string) {
	s.AllowedHosts, s.liveHosts, s.hostsSource = hosts, nil, source
}

// TakesRecordedHosts reports whether `drawbridge allow HOST` reaches these settings.
func (s Settings) TakesRecordedHosts() bool {
	return s.AsksForHosts && s.hostsSource == "" && !s.pinned
}

// HowToAllowHost says how the person lets commands reach what an entry names.
func (s Settings) HowToAllowHost(entry string) string {
	if refusal := s.Ceiling.CheckHost(entry); refusal != nil && entry != "" {
		return refusal.Error()
	}
	command := "`" + CommandLine("allow", entry) + "`"
	switch {
	case !s.AsksForHosts:
		return "the network is off (NETWORK=false); the person can run `" + CommandLine("install", "--network=ask") +
			"`, or set NETWORK=ask where it is set, to be asked about each host"
	case s.pinned:
		return "the person can run " + command + " on each side, and have the job sent again"
	case s.hostsSource != "":
		return fmt.Sprintf(
			"the person can add %s to its own ALLOWED_HOSTS (%s)%s",
			entry,
			s.hostsSource,
			restartFor(s.hostsSource),
		)
	}
	return "the person can allow it with " + command
}

// narrowNetwork keeps only the network that a grant allows too.
func (s *Settings) narrowNetwork(g Grant) {
	switch own := s.Hosts(); {
	case g.Network:
		s.SetAllowedHosts(own, s.hostsSource)
	case s.Network:
		s.SetAllowedHosts(g.AllowedHosts, s.hostsSource)
	default:
		s.SetAllowedHosts(intersect(own, g.AllowedHosts, holdsHost), s.hostsSource)
	}
	hasSome := (s.Network || s.AsksForHosts) && (g.Network || g.AsksForHosts)
	s.Network = s.Network && g.Network
	s.AsksForHosts = hasSome && !s.Network
}
