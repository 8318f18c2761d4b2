package main

import (
	"context"
	"maps"
	"os/user"
	"slices"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners"
)

var acceptVerb = bridge.Verb{
	Usage:   "accept [ID]",
	Summary: "Accept the risk of a finding until a day, or list the accepted ones",
	Changes: true,
	Define:  defineAccept,
}

func defineAccept(flags *bridge.Flags) bridge.Action {
	var acceptance scanners.Acceptance
	if you, err := user.Current(); err == nil {
		acceptance.Owner = you.Username
	}
	repoPath := repoPathFlag(flags)
	flags.StringVar(&acceptance.Until, "until", "", "the last `day`, as in 2030-06-30")
	flags.StringVar(&acceptance.Reason, "reason", "", "why the risk is accepted")
	flags.StringVar(&acceptance.Owner, "owner", acceptance.Owner, "who answers for it")
	revoke := flags.Bool("revoke", false, "take the acceptance back")
	return func(env bridge.Env, ids []string) error {
		repo, err := openTyped(env, *repoPath)
		switch {
		case err != nil:
			return err
		case len(ids) == 0:
			return listAccepted(repo)
		case *revoke:
			return repo.Revoke(context.Background(), ids[0])
		}
		f, err := repo.Accept(context.Background(), ids[0], acceptance)
		if err == nil {
			printLine("From the next scan on, %s in %s is accepted until %s.", f.Rule, f.File, acceptance.Until)
		}
		return err
	}
}

func listAccepted(repo *compliance.Repo) error {
	accepted, err := repo.AcceptedRisks()
	if err == nil && len(accepted) == 0 {
		printLine("No risk is accepted in this repository.")
	}
	for _, id := range slices.Sorted(maps.Keys(accepted)) {
		a, state := accepted[id], "until"
		if !a.Holds(time.Now()) {
			state = "ended"
		}
		printLine("%s  %s %s  %s: %s", id, state, a.Until, a.Owner, a.Reason)
	}
	return err
}
