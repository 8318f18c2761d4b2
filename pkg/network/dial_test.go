package network

import (
	"context"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// Nothing is dialled here: the names resolve through a table.
func TestANameThatLeadsToAPrivateAddressNeedsThatListed(t *testing.T) {
	const refused = "needs an entry of its own"
	for _, c := range []struct{ leadsTo, listed, want string }{
		{leadsTo: "203.0.113.7", want: "[203.0.113.7:443]"},
		{leadsTo: "10.0.0.1 203.0.113.7 ::1", want: "[203.0.113.7:443]"},
		{leadsTo: "169.254.169.254", want: refused},
		{leadsTo: "::ffff:127.0.0.1", listed: "localhost:80", want: refused},
		{leadsTo: "fe80::1", want: refused},
		{leadsTo: "10.0.0.1", listed: "10.0.0.2", want: "allow 10.0.0.1:443`"},
		{leadsTo: "10.0.0.1 10.0.0.2", listed: "10.0.0.1:443", want: "[10.0.0.1:443]"},
	} {
		lookups := 0
		d := dialer{
			policy: policy.New(
				policy.Settings{AsksForHosts: true, AllowedHosts: policy.Hosts{"example.com", c.listed}},
			),
			resolve: func(context.Context, string) (addresses []netip.Addr, _ error) {
				lookups++
				for address := range strings.FieldsSeq(c.leadsTo) {
					addresses = append(addresses, netip.MustParseAddr(address))
				}
				return addresses, nil
			},
		}
		addresses, err := d.addressesOf(t.Context(), policy.Endpoint{Host: "example.com", Port: 443})
		testkit.Contains(t, fmt.Sprint(addresses, err), c.want)
		testkit.Equal(t, lookups, 1)
	}
}

func TestNobodyIsAskedAboutAPrivateAddress(t *testing.T) {
	p := policy.New(policy.Settings{AsksForHosts: true})
	for _, address := range []string{
		"169.254.169.254", "[fd00::1]", "192.168.0.1", "localhost", "a.localhost", "0.0.0.0",
	} {
		e, err := policy.ParseEndpoint(address, 80)
		testkit.Check(t, err)
		isSettled, err := Decide(p, e)
		testkit.Equal(t, isSettled, true)
		testkit.Fails(t, err, "needs an entry of its own")
	}
}
