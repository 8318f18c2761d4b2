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
	"github.com/drawbridge-mcp/drawbridge/pkg/text"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

var ciVerb = bridge.Verb{Usage: "ci", Summary: "Scan, export the packet and write a summary", Changes: true, ErrorCode: compliance.ExitError, Define: ci}

func repoPathFlag(flags *bridge.Flags) *string {
	return flags.String("repo-path", ".", "the repository's `folder`")
}

// granting gives the environment in which the folder that the person typed is the allowed one.
func granting(env bridge.Env, typed string) (bridge.Env, string, error) {
	path, err := policy.TypedPath(typed)
	settings := env.Policy.Settings
	settings.AllowedPaths, settings.ReadOnly = []string{path}, false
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
	return func(env bridge.Env, _ []string) error {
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
		fmt.Println(inert.Replace(text.OneLine(fmt.Sprintf(format, args...))))
	}
	for _, status := range s.Statuses {
		line("%s", strings.TrimSpace(fmt.Sprintf("%-12s %-15s %s", status.Scanner, status.Status.Status, status.Reason)))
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
	fmt.Printf("\n%s\n%s\n\nPacket:  %s\nSHA-256: %s\n", s.Report.Summary, s.Notice, s.Export.Path, s.Export.SHA256)
}
