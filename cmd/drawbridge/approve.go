package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// approveOptions are the flags that say how a request is answered.
type approveOptions struct{ yes, always, revoke bool }

func approveCommand() *cobra.Command {
	var options approveOptions
	cmd := &cobra.Command{
		Use:               "approve [ID]",
		Short:             "Answer a request for approval; with no id, list what is waiting or always allowed",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	asJSON := jsonFlag(cmd)
	cmd.Flags().BoolVar(&options.yes, "yes", false,
		"approve without asking; needs scriptedApprovals: true in the config file")
	cmd.Flags().BoolVar(&options.always, "always", false, "with --yes, approve for good")
	cmd.Flags().BoolVar(&options.revoke, "revoke", false, "forget the request, or take its approval back")
	cmd.MarkFlagsMutuallyExclusive("yes", "revoke")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		settings, err := policy.Load("", nil)
		if err != nil {
			return err
		}
		log := audit.Open(settings.Home)
		defer log.Sync() //nolint:errcheck // The entries are written; this only hurries them to the disk.
		store := approval.Open(policy.New(settings), log)
		switch {
		case len(args) == 1:
			return answerRequest(cmd, store, args[0], options, settings)
		case options != approveOptions{}:
			return errors.New("name the request; `drawbridge approve` lists them")
		}
		return listRequests(cmd, store, *asJSON)
	}
	return cmd
}

// listRequests prints the requests that are waiting, and those that are always allowed.
func listRequests(cmd *cobra.Command, store *approval.Store, asJSON bool) error {
	const maxSubject = 100
	records, err := store.List()
	switch {
	case err != nil:
		return err
	case asJSON:
		return printJSON(cmd, records)
	case len(records) == 0:
		cmd.Println("Nothing is waiting.")
		return nil
	}
	rows := [][]string{{"ID", "TIME", "ANSWER", "KIND", "SUBJECT"}}
	for _, r := range records {
		when := r.Time.Local().Format(timeLayout)
		rows = append(rows, []string{r.ID, when, string(r.Answer), r.Kind, reply.Clip(r.Subject, maxSubject)})
	}
	return printTable(cmd, rows)
}

// answerRequest approves, denies or forgets the request with this id. A denial makes the command fail.
func answerRequest(
	cmd *cobra.Command, store *approval.Store, id string, options approveOptions, settings policy.Settings,
) error {
	record, err := store.Find(id)
	switch {
	case sandbox.InCommand():
		return errors.New("a command that a bridge runs cannot answer for the person")
	case err != nil:
		return err
	case options.revoke:
		defer cmd.Println("Forgot", record.ID)
		return store.Revoke(record, "terminal")
	case record.Answer == approval.Always:
		return fmt.Errorf("%s is always allowed already; --revoke takes that back", record.ID)
	case options.yes && !settings.ScriptedApprovals:
		return fmt.Errorf("--yes works only with scriptedApprovals: true in %s; leave it out to be asked",
			settings.ConfigFile())
	}
	answer, way, err := obtainAnswer(cmd, record, options)
	if err != nil {
		return err
	}
	if err := store.Answer(cmd.Context(), record, answer, way); err != nil {
		return err
	}
	if answer == approval.Denied {
		cmd.Println("Denied.")
		return errReported
	}
	cmd.Println("Approved. The model can now make the same call again.")
	return nil
}

// obtainAnswer shows a request and returns its answer, with the way in which that came: "script" or "terminal".
func obtainAnswer(cmd *cobra.Command, record approval.Record, options approveOptions) (approval.Answer, string, error) {
	if !options.yes {
		answer, err := askOnTerminal(cmd, record)
		return answer, "terminal", err
	}
	cmd.Printf("%s\n\n", record.Text())
	if options.always {
		return approval.Always, "script", nil
	}
	return approval.Once, "script", nil
}

// askOnTerminal shows a request on the controlling terminal, and returns the answer that is typed there. It does not
// read standard input, which a program could supply.
func askOnTerminal(cmd *cobra.Command, record approval.Record) (approval.Answer, error) {
	inName, outName := "/dev/tty", "/dev/tty"
	if runtime.GOOS == "windows" {
		inName, outName = "CONIN$", "CONOUT$"
	}
	in, inErr := os.Open(inName)
	out, outErr := os.OpenFile(outName, os.O_WRONLY, 0)
	defer in.Close()
	defer out.Close()
	if inErr != nil || outErr != nil {
		return "", errors.New("there is no terminal to ask on; run this in one")
	}
	choices := "[y]es / [N]o"
	if record.OffersAlways() {
		choices = "[y]es, once / [a]lways / [N]o"
	}
	fmt.Fprintf(out, "%s\n\nAllow it? %s: ", record.Text(), choices)
	typed := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(in).ReadString('\n')
		typed <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-cmd.Context().Done():
		return "", errors.New("interrupted; the request is still waiting")
	case line := <-typed:
		switch line {
		case "y", "yes", "once":
			return approval.Once, nil
		case "a", "always":
			return approval.Always, nil
		}
		return approval.Denied, nil
	}
}
