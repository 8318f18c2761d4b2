package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

var ciVerb = bridge.Verb{
	Usage:     "ci",
	Summary:   "Scan, export the packet and write a summary",
	Changes:   true,
	ErrorCode: compliance.ExitError,
	Define:    defineCI,
}

// ciFlags holds the values of the ci verb's flags.
type ciFlags struct {
	repoPath              *string
	failOn, baseline      string
	sarif                 []string
	scan                  compliance.ScanOptions
	createTickets, dryRun bool
	approvedPlanID        string
	tickets               compliance.TicketOptions
}

// defineCI defines the ci verb's flags, and returns its action.
func defineCI(flags *bridge.Flags) bridge.Action {
	f := &ciFlags{repoPath: repoPathFlag(flags)}
	flags.StringVar(&f.failOn, "fail-on", "", "exit with 1 for findings of this `severity` or worse")
	flags.StringSliceVar(&f.scan.Include, "include", nil, "scan only these `paths`")
	flags.StringSliceVar(&f.scan.Exclude, "exclude", nil, "leave these `paths` out")
	flags.BoolVar(&f.scan.History, "history", false, "also look for secrets in git history")
	flags.BoolVar(&f.scan.Offline, "offline", false, "download no advisories")
	flags.StringVar(&f.baseline, "baseline", "", "fail only on findings that this packet or findings.json `file` lacks")
	flags.StringArrayVar(&f.sarif, "sarif", nil, "take in another scanner's report from this `file`")
	flags.Float64Var(&f.scan.Minutes, "max-minutes", 10, "the scan's time limit")

	tickets := &f.tickets
	flags.BoolVar(&f.createTickets, "create-tickets", false, "plan tickets; it needs --dry-run or --approved-plan-id")
	flags.BoolVar(&f.dryRun, "dry-run", false, "print the plan and its id, and file nothing")
	flags.StringVar(&f.approvedPlanID, "approved-plan-id", "", "file the plan if this is still its `id`")
	flags.StringVar(&tickets.Target, "target", "", "github or jira")
	flags.StringVar(&tickets.Project, "target-repo", "", "an owner/name, or a Jira project's key")
	flags.IntVar(&tickets.MaxItems, "max-items", 20, "the most tickets in the plan")
	flags.StringVar(&tickets.LabelPolicy, "label-policy", compliance.RequireExisting, "or "+compliance.CreateIfMissing)
	tickets.ReopenClosed = flags.Bool("reopen-closed", false, "reopen a closed ticket whose finding is still there")
	tickets.CloseFixed = flags.Bool("close-fixed", false, "close an open ticket whose finding is fixed")
	return f.run
}

// options returns the choices that the flags stand for, or an error if the ticket flags do not go together.
func (f *ciFlags) options() (compliance.CIOptions, error) {
	options := compliance.CIOptions{Scan: f.scan, FailOn: f.failOn}
	hasTicketMode := f.dryRun || strings.TrimSpace(f.approvedPlanID) != ""
	if f.createTickets != hasTicketMode {
		return options, errors.New("--create-tickets goes with --dry-run, which gives a plan's id, " +
			"or with --approved-plan-id")
	}
	if f.createTickets {
		options.Tickets = &f.tickets
	}
	if !f.dryRun {
		options.ApprovedPlanID = f.approvedPlanID
	}
	return options, f.readFiles(&options.Scan)
}

// readFiles adds the baseline and the reports that the flags name.
func (f *ciFlags) readFiles(scan *compliance.ScanOptions) error {
	for _, typed := range f.sarif {
		path, err := typedFile(typed)
		if err != nil {
			return err
		}
		report, err := compliance.ReadSARIF(path)
		if err != nil {
			return err
		}
		scan.Reports = append(scan.Reports, report)
	}
	if f.baseline == "" {
		return nil
	}
	path, err := typedFile(f.baseline)
	if err == nil {
		scan.Baseline, err = compliance.ReadBaseline(path)
	}
	return err
}

// typedFile returns the real path of a file that the person has named.
func typedFile(typed string) (string, error) {
	path, err := policy.TypedPath(typed)
	return policy.RealPath(path), err
}

// run is the ci verb's action.
func (f *ciFlags) run(env bridge.Env, _ []string) error {
	options, err := f.options()
	if err != nil {
		return err
	}
	repo, err := openTyped(env, *f.repoPath)
	if err != nil {
		return err
	}
	ctx, stop := untilInterrupted()
	defer stop()
	summary, err := repo.CI(ctx, options)
	if summary.Results != nil {
		printSummary(summary)
	}
	if err != nil {
		return err
	}
	if f.dryRun && summary.Plan.Destination.IsNamed() {
		fmt.Println("Nothing was filed. " +
			"To file the plan, run this again with its id as --approved-plan-id, and no --dry-run.")
	}
	if summary.ExitCode != 0 {
		return &bridge.Exit{Code: summary.ExitCode, Err: errors.New(summary.Verdict)}
	}
	return nil
}
