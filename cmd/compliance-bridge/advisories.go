package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/advisories"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

var advisoriesVerb = bridge.Verb{
	Usage:   "advisories [ECOSYSTEM...]",
	Summary: "Fetch the known flaws of packages, by default for every ecosystem",
	Changes: true,
	Run:     fetchAdvisories,
}

func fetchAdvisories(env bridge.Env, typed []string) error {
	ecosystems, err := ecosystemsNamed(typed)
	if err != nil {
		return err
	}
	ctx, stop := untilInterrupted()
	defer stop()
	store := scanners.AdvisoriesIn(env.Policy.Settings)
	for _, ecosystem := range ecosystems {
		fmt.Printf("%-12s ", ecosystem)
		switch err := store.Fetch(ctx, ecosystem); {
		case err == nil:
			fmt.Println(reply.Count(store.Describe(ecosystem).Advisories, "record"))
		case errors.Is(err, advisories.ErrNone) && len(typed) == 0:
			fmt.Println(err)
		default:
			fmt.Println()
			return err
		}
	}
	return nil
}

// ecosystemsNamed returns the ecosystems that the person typed, in any letter case, or all if they typed none.
func ecosystemsNamed(typed []string) (named []string, err error) {
	if len(typed) == 0 {
		return advisories.Ecosystems, nil
	}
	for _, word := range strings.Fields(strings.ReplaceAll(strings.Join(typed, " "), ",", " ")) {
		i := slices.IndexFunc(advisories.Ecosystems, func(name string) bool { return strings.EqualFold(name, word) })
		if i < 0 {
			return nil, fmt.Errorf(
				"there is no ecosystem %q; there are %s",
				word,
				strings.Join(advisories.Ecosystems, ", "),
			)
		}
		named = append(named, advisories.Ecosystems[i])
	}
	return named, nil
}
