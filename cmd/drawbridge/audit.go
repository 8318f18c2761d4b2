package main

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

func auditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Check, read, export and archive the audit chain",
		// Without these, cobra exits with 0 on a misspelt `audit verify`.
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(auditVerifyCommand(), auditShowCommand(), auditArchiveCommand(), auditExportCommand())
	return cmd
}

func auditVerifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify [FOLDER]",
		Short: "Check the chain, or an archive or a copy of it; exit 1 if it is broken",
		Args:  cobra.MaximumNArgs(1),
	}
	asJSON := jsonFlag(cmd)
	kept := cmd.Flags().String(
		"hash",
		"",
		"also check that the chain has the entry with this `hash`, as kept elsewhere",
	)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		report, dir, err := verifyChain(cmd.Context(), args)
		if err != nil {
			return err
		}
		var anchor int64
		if cmd.Flags().Changed("hash") {
			if anchor, err = findKept(dir, *kept, &report); err != nil {
				return err
			}
		}
		if *asJSON {
			err = printJSON(cmd, report)
		} else {
			printVerification(cmd, report, dir)
			if anchor != 0 && report.Status == audit.Pass {
				cmd.Printf("Entry %d has the hash that was kept, so nothing up to it has been rewritten.\n", anchor)
			}
		}
		if report.Status != audit.Pass {
			return errReported
		}
		return err
	}
	return cmd
}

// findKept returns the number of the entry with a hash. If there is none, it makes the report one that fails.
func findKept(dir, typed string, report *audit.Report) (seq int64, err error) {
	hash := strings.ToLower(policy.Unquoted(typed))
	if sum, err := hex.DecodeString(hash); err != nil || len(sum) != sha256.Size {
		return 0, fmt.Errorf("%q is not an entry's hash, which has 64 hex digits", typed)
	}
	seq, isThere, err := audit.Holds(dir, hash)
	if !isThere && report.Status == audit.Pass {
		report.Status = audit.Fail
		report.Problem = "no entry has the hash that was kept, so this chain was rewritten or cut, or is another's"
		if report.Archived > 0 {
			report.Problem += "; or the entry is in an archive"
		}
	}
	return seq, err
}

// verifyChain checks the folder in args, or else the state folder's chain. It also returns the folder it checked.
func verifyChain(ctx context.Context, args []string) (report audit.Report, dir string, err error) {
	if len(args) == 0 {
		home, err := policy.Home()
		if err != nil {
			return report, "", err
		}
		return audit.Verify(ctx, audit.Dir(home)), audit.Dir(home), nil
	}
	report = audit.VerifyCopy(ctx, args[0])
	if report.Status == audit.Pass && report.Entries == 0 {
		err = fmt.Errorf("%s holds no audit chain", args[0])
	}
	return report, args[0], err
}

// printVerification prints the verdict on the chain in dir for a person.
func printVerification(cmd *cobra.Command, report audit.Report, dir string) {
	switch {
	case report.Status != audit.Pass && report.Breaks == nil:
		cmd.Printf("FAIL: %s.\n", report.Problem)
	case report.Status != audit.Pass:
		printBreaks(cmd, report)
	case report.Entries == 0:
		cmd.Printf("PASS: there is no entry in %s yet.\n", dir)
	default:
		cmd.Printf("PASS: the chain is whole up to entry %d, whose hash is %s.\n", report.Entries, report.LastHash)
	}
	if report.Archived > 0 {
		cmd.Printf("Entries 1 to %d are in an archive, which `drawbridge audit verify FOLDER` checks.\n",
			report.Archived)
	}
	for _, note := range report.Notes {
		cmd.Printf("Note: %s.\n", note)
	}
	if report.Unlisted > 0 {
		cmd.Printf("%d more breaks, stretches and notes are not listed.\n", report.Unlisted)
	}
}

// printBreaks prints where a chain is broken, and which stretches of it are sound.
func printBreaks(cmd *cobra.Command, report audit.Report) {
	cmd.Printf("FAIL: %s.\nSound entries before it: %d.\n", report.Breaks[0], report.Entries)
	for _, later := range report.Breaks[1:] {
		cmd.Printf("Also broken: %s.\n", later)
	}
	for _, stretch := range report.Stretches {
		cmd.Printf("Sound: entries %d to %d, from %s line %d", stretch.First, stretch.Last, stretch.File, stretch.Line)
		if stretch.Continues {
			cmd.Print("; they follow from the stretch before, with none missing")
		}
		cmd.Println(".")
	}
}
