package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

var ciVerb = bridge.Verb{
	Usage:     "ci",
	Summary:   "Scan, export the packet and write a summary",
	Changes:   true,
	ErrorCode: compliance.ExitError,
	Define:    ci,
}

func repoPathFlag(flags *bridge.Flags) *string {
	return flags.String("repo-path", ".", "the repository's `folder`")
}

// granting gives the environment in which the folder that the person typed is the allowed one.
func granting(env bridge.Env, typed string) (bridge.Env, string, error) {
	path, err := policy.TypedPath(typed)
	settings := env.Policy.Settings
	settings.SetAllowedPaths([]string{path})
	settings.SetReadOnly(false)
	env.Policy = policy.New(settings)
	return env, path, err
}

func ci(flags *bridge.Flags) bridge.Action {
	var o compliance.CIOptions
	typed := repoPathFlag(flags)
	flags.StringVar(&o.FailOn, "fail-on", "", "exit with 1 for findings of this `severity` or worse")
	flags.StringSliceVar(&o.Scan.Include, "include", nil, "scan only these `paths`")
	flags.StringSliceVar(&o.Scan.Exclude, "exclude", nil, "leave these `paths` out")
	flags.BoolVar(&o.Scan.History, "history", false, "also look for secrets in git history")
	flags.BoolVar(&o.Scan.Offline, "offline", false, "send no package names out")
	flags.Float64Var(&o.Scan.Minutes, "max-minutes", 10, "the scan's time limit")
	var tickets compliance.TicketOptions
	createTickets := flags.Bool("create-tickets", false, "plan tickets; it needs --dry-run or --approved-plan-id")
	dryRun := flags.Bool("dry-run", false, "print the plan and its id, and file nothing")
	flags.StringVar(&o.ApprovedPlanID, "approved-plan-id", "", "file the plan if this is still its `id`")
	flags.StringVar(&tickets.Target, "target", "", "github or jira")
	flags.StringVar(&tickets.Project, "target-repo", "", "an owner/name, or a Jira project's key")
	flags.IntVar(&tickets.Most, "max-items", 20, "the most tickets in the plan")
	flags.StringVar(&tickets.LabelPolicy, "label-policy", compliance.RequireExisting, "or "+compliance.CreateIfMissing)
	tickets.ReopenClosed = flags.Bool("reopen-closed", false, "reopen a closed ticket whose finding is still there")
	return func(env bridge.Env, _ []string) error {
		switch isApproved := strings.TrimSpace(o.ApprovedPlanID) != ""; {
		case *createTickets != (*dryRun || isApproved):
			return errors.New(
				"--create-tickets goes with --dry-run, which gives a plan's id, or with --approved-plan-id",
			)
		case *dryRun:
			o.Tickets, o.ApprovedPlanID = &tickets, ""
		case isApproved:
			o.Tickets = &tickets
		}
		env, path, err := granting(env, *typed)
		if err != nil {
			return err
		}
		repo, err := open(env).Repo(path)
		if err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		summary, err := repo.CI(ctx, o)
		if summary.Results != nil {
			show(summary)
		}
		if *dryRun && err == nil {
			fmt.Println(
				"Nothing was filed. To file the plan, run this again with its id as --approved-plan-id, and no --dry-run.",
			)
		}
		if err == nil && summary.ExitCode != 0 {
			return &bridge.Exit{Code: summary.ExitCode, Err: errors.New(summary.Verdict)}
		}
		return err
	}
}

// A CI runner takes some lines of a log for commands.
var inert = strings.NewReplacer("##[", "# #[", "##vso[", "# #vso[", "##teamcity[", "# #teamcity[")

func show(s compliance.Summary) {
	const mostShown = 20
	line := func(format string, args ...any) {
		fmt.Println(inert.Replace(reply.OneLine(fmt.Sprintf(format, args...))))
	}
	for _, status := range s.Statuses {
		line(
			"%s",
			strings.TrimSpace(fmt.Sprintf("%-12s %-15s %s", status.Scanner, status.Status.Status, status.Reason)),
		)
		if status.Install != "" {
			line("  to get it: %s", status.Install)
		}
		for _, gap := range status.Gaps {
			line("  not checked: %s", strings.TrimPrefix(gap.File+": "+gap.Reason, ": "))
		}
	}
	fmt.Println()
	for _, f := range s.Findings[:min(len(s.Findings), mostShown, s.AtLeast("info"))] {
		line("%-8s  %s:%d  %s  %s", f.Severity, f.File, f.Line, f.Rule, f.Subject)
	}
	fmt.Printf("\n%s\n%s\n\nPacket:  %s\nSHA-256: %s\n", s.Summary, s.Notice, s.Export.Path, s.Export.SHA256)
	if s.Plan == nil {
		return
	}
	fmt.Printf("\nPlan %s for %s\n", s.Plan.PlanID, s.Plan.Destination)
	for i, tickets := range [][]compliance.Foreseen{s.Plan.WouldCreate, s.Plan.WouldReopen, s.Plan.Skipped} {
		for _, t := range tickets {
			line("  %-9s %s", []string{"create", "reopen", "duplicate"}[i], t.Title)
		}
	}
	for _, note := range s.Plan.Notes {
		line("%s", note)
	}
	if s.Tickets == nil {
		return
	}
	line(
		"Created %d, reopened %d, and skipped %d that exist.",
		s.Tickets.Summary.Created,
		s.Tickets.Summary.Reopened,
		s.Tickets.Summary.Duplicates,
	)
}
