package policy

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestHostEntriesAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string]string{
		"Example.COM.": "example.com", "https://example.com/a/b": "example.com", "example.com:0443": "example.com:443",
		"*.Example.com:8443": "*.example.com:8443", "127.0.0.1:80": "localhost:80", "[::1]:80": "localhost:80",
		"http://[::ffff:127.0.0.1]:80/": "localhost:80", "10.0.0.1": "10.0.0.1", "[2001:DB8::1]:22": "[2001:db8::1]:22",
	} {
		entry, err := ParseHostEntry(" " + typed + " ")
		testkit.Check(t, err)
		testkit.Equal(t, entry, want)
	}
	for _, typed := range []string{
		"", "*", "*.", "a.*.com", "*example.com", "localhost", "*.localhost:80", "*.10.0.0.1", "a..b", "a b", "-a.com",
		"a.com:0", "a.com:65536", "a.com:http", "0x7f.1", "2130706433", "127.1", "user@a.com", "bücher.example",
		"[fe80::1%eth0]:80", strings.Repeat("a.", 200) + "com",
	} {
		if entry, err := ParseHostEntry(typed); err == nil {
			t.Errorf("%q is taken for %q", typed, entry)
		}
	}
}

func TestWhatAnEntryAllows(t *testing.T) {
	hosts, err := ParseHosts("example.com, *.example.org\nexample.net:8443 localhost:5432")
	testkit.Check(t, err)
	for address, want := range map[string]bool{
		"example.com:22": true, "EXAMPLE.com.:443": true, "a.example.com:443": false, "badexample.com:443": false,
		"a.b.example.org:443": true, "example.org:443": false, "badexample.org:443": false,
		"example.net:8443": true, "example.net:443": false, "[::1]:5432": true, "localhost:5433": false,
		"127.0.0.2:5432": false,
	} {
		e, err := ParseEndpoint(address, 0)
		testkit.Check(t, err)
		if hosts.Allows(e) != want {
			t.Errorf("%s is allowed: %v", address, !want)
		}
	}
}

func TestWhichAddressesArePublic(t *testing.T) {
	for address := range strings.FieldsSeq(`127.0.0.1 127.9.9.9 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.169.254
		100.100.100.200 198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 fe80::1%eth0 fd00:ec2::254 ::ffff:10.0.0.1
		64:ff9b::a00:1 2002:a00:1:: ::10.0.0.1`) {
		if IsPublic(netip.MustParseAddr(address)) {
			t.Errorf("%s counts as public", address)
		}
	}
	for _, address := range []string{"203.0.113.7", "172.32.0.1", "::ffff:203.0.113.7", "2001:db8::1"} {
		testkit.Equal(t, IsPublic(netip.MustParseAddr(address)), true)
	}
}

func TestARelayedJobGetsTheHostsThatBothSidesAllow(t *testing.T) {
	asks := func(hosts ...string) Settings { return Settings{AsksForHosts: true, AllowedHosts: hosts} }
	for _, c := range []struct {
		own, other Settings
		network    string
		hosts      Hosts
	}{
		{asks("*.example.com", "a.org"), asks("b.example.com:443", "b.org"), NetworkAsk, Hosts{"b.example.com:443"}},
		{asks("a.org"), Settings{Network: true}, NetworkAsk, Hosts{"a.org"}},
		{Settings{Network: true, AllowedHosts: Hosts{"b.org"}}, asks("a.org"), NetworkAsk, Hosts{"a.org"}},
		{asks("a.org"), Settings{AllowedHosts: Hosts{"a.org"}}, "false", nil},
		{Settings{}, asks("a.org"), "false", nil},
	} {
		c.own.narrowNetwork(New(c.other).Grant())
		testkit.Equal(t, c.own.NetworkSetting(), c.network)
		testkit.Equal(t, c.own.Hosts(), c.hosts)
	}
}
