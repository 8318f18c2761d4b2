package sandbox

import (
	"fmt"
	"strings"
)

const seatbeltProgram = "/usr/bin/sandbox-exec"

// seatbeltBasics is what any process needs. It names each system service, since
// others could start a program outside the fence or give out the keychain.
const seatbeltBasics = `(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow file-read-metadata)
(allow ipc-posix-sem pseudo-tty)
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.bsd.dirhelper") (global-name "com.apple.system.logger") (global-name "com.apple.logd"))
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data file-ioctl (literal "/dev/null") (literal "/dev/zero") (literal "/dev/tty")
  (literal "/dev/dtracehelper") (subpath "/dev/fd"))
(allow file-ioctl (regex #"^/dev/ttys[0-9]+$"))
`

// seatbeltNetwork is what a process also needs with NETWORK=true.
const seatbeltNetwork = `(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip "*:*"))
(allow system-socket)
(allow mach-lookup (global-name "com.apple.trustd.agent") (global-name "com.apple.networkd")
  (global-name "com.apple.SystemConfiguration.configd") (global-name "com.apple.SystemConfiguration.DNSConfiguration"))
`

// seatbeltCertificates lets a program that goes through the proxy check a server's certificate, as Go's do.
const seatbeltCertificates = `(allow mach-lookup (global-name "com.apple.trustd.agent"))
`

// seatbeltCommand returns the start of a command line that runs a program under the plan. A later
// rule overrides an earlier one. Paths go in as parameters, so none can be read as a rule.
func seatbeltCommand(p *plan) []string {
	var profile strings.Builder
	argv := []string{seatbeltProgram}
	rule := func(verdict, filter string, paths ...string) {
		for _, path := range paths {
			fmt.Fprintf(&profile, "(%s (%s (param \"P%d\")))\n", verdict, filter, len(argv))
			argv = append(argv, fmt.Sprintf("-DP%d=%s", len(argv), path))
		}
	}
	profile.WriteString(seatbeltBasics)
	if p.Network {
		profile.WriteString(seatbeltNetwork)
	}
	if p.HasProxy && !p.Network {
		profile.WriteString(seatbeltCertificates)
		fmt.Fprintf(&profile, "(allow network-outbound (remote tcp \"localhost:%d\"))\n", p.ProxyPort)
		for _, port := range p.PersonsPorts {
			fmt.Fprintf(&profile, "(allow network-outbound (remote tcp \"localhost:%d\"))\n", port)
			fmt.Fprintf(&profile, "(allow network-bind network-inbound (local tcp \"localhost:%d\"))\n", port)
		}
	}
	for _, g := range p.Grants {
		rule("allow file-read*", "subpath", g.Path)
		if g.Writable {
			rule("allow file-write*", "subpath", g.Path)
			rule("deny file-write-unlink", "literal", g.Path)
		}
	}
	rule("deny file-write-unlink file-write-create", "literal", p.Pinned...)
	rule("deny file-write* file-link", "subpath", p.Frozen...)
	rule("deny file-read* file-write* file-link", "subpath", p.Hidden...)
	rule("allow file-read-metadata", "subpath", p.Hidden...) // the private folders lie below one
	rule("allow file-read* file-write* file-link network-bind network-outbound", "subpath", p.Temp.Path, p.Cache.Path)
	return append(argv, "-p", profile.String(), "--")
}
