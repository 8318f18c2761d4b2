package sandbox

import (
	"slices"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestSeatbeltTakesPathsAsParametersAndDeniesLast(t *testing.T) {
	const hostile = `/p/")) (allow default) ;`
	argv := seatbeltCommand(&plan{
		Grants: []grant{{Path: hostile, Writable: true}},
		Hidden: []string{hostile + "/.env"},
		Temp:   grant{Path: "/t"},
		Cache:  grant{Path: "/c"},
	})
	profile := argv[slices.Index(argv, "-p")+1]
	testkit.Omits(t, profile, "allow default", "network-inbound")
	testkit.Equal(t, strings.Count(profile, "("), strings.Count(profile, ")"))
	_, afterGrant, _ := strings.Cut(profile, "(allow file-write* ")
	testkit.Contains(t, afterGrant, "(deny file-read* file-write*")
	testkit.Equal(t, argv[1], "-DP1="+hostile)
}

func TestSeatbeltsRulesForAPlan(t *testing.T) {
	argv := seatbeltCommand(&plan{
		Network: true,
		Grants:  []grant{{Path: "/usr"}, {Path: "/p", Writable: true}},
		Pinned:  []string{"/p/.git"},
		Frozen:  []string{"/p/.git/hooks"},
		Hidden:  []string{"/p/.env"},
		Temp:    grant{Path: "/t"},
		Cache:   grant{Path: "/c"},
	})
	at := slices.Index(argv, "-p")
	profile := argv[at+1]
	for _, parameter := range argv[1:at] {
		name, path, _ := strings.Cut(strings.TrimPrefix(parameter, "-D"), "=")
		profile = strings.Replace(profile, `(param "`+name+`")`, path, 1)
	}
	testkit.Equal(t, profile, seatbeltBasics+seatbeltNetwork+`(allow file-read* (subpath /usr))
(allow file-read* (subpath /p))
(allow file-write* (subpath /p))
(deny file-write-unlink (literal /p))
(deny file-write-unlink file-write-create (literal /p/.git))
(deny file-write* file-link (subpath /p/.git/hooks))
(deny file-read* file-write* file-link (subpath /p/.env))
(allow file-read-metadata (subpath /p/.env))
(allow file-read* file-write* file-link network-bind network-outbound (subpath /t))
(allow file-read* file-write* file-link network-bind network-outbound (subpath /c))
`)
}
