package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay/mailbox"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// verbs are the subcommands of `drawbridge relay`.
var verbs = []bridge.Verb{
	{Usage: "pair", Summary: "Give this side and the other one key and one mailbox", Changes: true, Define: pair},
	{Usage: "work", Summary: "Run Desktop's jobs with the Claude Code on this side", Changes: true, Define: work},
	{
		Usage:   "send TEXT",
		Summary: "Post a job, a notice or a question; - is standard input",
		Changes: true,
		Define:  send,
	},
	{Usage: "status [TRIGGER]", Summary: "Show the workers, queues and jobs, or one trigger", Define: status},
	{Usage: "hook", Summary: "Give Desktop's notices to Claude Code, which runs this itself", Define: hook},
}

// pair defines the verb that gives both sides one key and one mailbox.
func pair(flags *bridge.Flags) bridge.Action {
	pairing := relay.Pairing{ReadKey: readKey}
	folderFlag := func(into *string, name, usage string) {
		flags.Func(name, usage, func(typed string) (err error) {
			*into, err = policy.TypedPath(typed)
			return err
		})
	}
	folderFlag(&pairing.OtherHome, "other-home", "the other side's .drawbridge `folder`, if this side can write to it")
	folderFlag(&pairing.Dir, "dir", "a `folder` for the mailbox, which both sides can write to")
	flags.BoolVar(&pairing.ShowKey, "show-key", false, "print the key, to be typed on the other side")
	return func(env bridge.Env, _ []string) error {
		message, err := relay.Pair(context.Background(), env.Policy.Settings, pairing)
		if err == nil {
			fmt.Println(message)
		}
		return err
	}
}

// readKey asks the person for the other side's key.
func readKey() (string, error) {
	fmt.Fprint(os.Stderr, "The key, as the other side printed it: ")
	typed, _ := bufio.NewReader(os.Stdin).ReadString('\n') // No input counts as a wrong key.
	return strings.TrimPrefix(typed, "\uFEFF"), nil
}

// work defines the verb that runs jobs until it is interrupted.
func work(flags *bridge.Flags) bridge.Action {
	var options relay.WorkOptions
	flags.IntVar(&options.AtOnce, "jobs", 2, "how many run at once")
	flags.StringVar(&options.Only, "only", "", "")
	flags.Lookup("only").Hidden = true
	return func(env bridge.Env, _ []string) error {
		if options.AtOnce < 1 || options.AtOnce > 64 {
			return errors.New("--jobs must be from 1 to 64")
		}
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		defer stop()
		options.Log = env.Log
		options.Own = policy.Follow(policy.Source{Bridge: "relay", IgnoresGrant: true})
		return relay.Open(env.Policy, env.Audit).Work(ctx, options)
	}
}

// send defines the verb that posts a job, a notice or a question.
func send(flags *bridge.Flags) bridge.Action {
	var job relay.Job
	kind := flags.String("as", "job", "job or notice, for Claude Code; notify or ask, for Desktop")
	flags.StringVar(&job.Path, "path", ".", "a job's folder")
	flags.StringVar(&job.Model, "model", "", "a job's model")
	flags.StringVar(&job.Continues, "continues", "", "the trigger of a job to go on from")
	wait := flags.Bool("wait", false, "wait for the result, and print that in place of the id")
	asJSON := flags.Bool("json", false, "print JSON")
	return func(env bridge.Env, args []string) (err error) {
		job.Prompt = args[0]
		if job.Prompt == "-" {
			job.Prompt, err = bridge.ReadText("-")
		}
		if err == nil {
			job.Path, err = policy.TypedPath(job.Path)
		}
		if err != nil {
			return err
		}
		if job.Continues != "" && !flags.Changed("path") {
			job.Path = ""
		}
		s := relay.Open(env.Policy, env.Audit)
		t, err := sendAs(s, strings.ToLower(*kind), job)
		if err != nil {
			return err
		}
		if strings.HasPrefix(t.Note, relay.NoWorker) {
			fmt.Fprintln(os.Stderr, t.Note)
		}
		switch {
		case *wait:
			return showTrigger(s, t.ID, true, *asJSON)
		case *asJSON:
			return printJSON(t)
		}
		_, err = fmt.Println(t.ID)
		return err
	}
}

// sendAs posts a job, or only its prompt, as the kind of message that --as names.
func sendAs(s *relay.Service, kind string, job relay.Job) (relay.Trigger, error) {
	ctx := context.Background()
	switch kind {
	case "job":
		return s.Send(ctx, job)
	case "notice":
		return s.NotifyCode(ctx, job.Prompt)
	case relay.Notify, relay.Ask:
		return s.Execute(ctx, relay.Action{Kind: kind, Message: job.Prompt})
	}
	return relay.Trigger{}, errors.New("--as takes job, notice, notify or ask")
}

// showTrigger prints a trigger's result or progress. It returns an error if the trigger has failed or was
// cancelled.
func showTrigger(s *relay.Service, id string, wait, asJSON bool) error {
	t, err := s.WholeStatus(context.Background(), id, wait)
	if err != nil {
		return err
	}
	if asJSON {
		err = printJSON(t)
	} else {
		printTrigger(t)
	}
	switch t.Status {
	case mailbox.Failed:
		return fmt.Errorf("trigger %s failed", id)
	case mailbox.Cancelled:
		return fmt.Errorf("trigger %s was cancelled", id)
	}
	return err
}

// printTrigger prints a trigger's result, or else its status, and on standard error all else that it has.
func printTrigger(t relay.Trigger) {
	state := string(t.Status)
	if t.Progress != "" {
		state += ": " + t.Progress
	}
	fmt.Println(reply.PrintableLines(cmp.Or(t.Result, state)))
	for _, step := range t.Steps {
		fmt.Fprintln(os.Stderr, "step:", reply.Printable(step))
	}
	if t.Question != nil {
		fmt.Fprintln(os.Stderr, "question:", reply.PrintableLines(t.Question.Text))
	}
	if t.Note != "" {
		fmt.Fprintln(os.Stderr, t.Note)
	}
	for _, path := range t.FilesChanged {
		fmt.Fprintln(os.Stderr, "changed:", reply.OneLine(path))
	}
	if t.ChangeID != "" {
		fmt.Fprintln(os.Stderr, "to undo: drawbridge undo", t.ChangeID)
	}
	if t.SessionID != "" {
		fmt.Fprintln(os.Stderr, reply.Printable("to resume: claude --resume "+t.SessionID+", in "+t.Path))
	}
}

// printJSON prints a value as one line of JSON.
func printJSON(value any) error { return json.NewEncoder(os.Stdout).Encode(value) }

// status defines the verb that shows the workers, the queues and the latest jobs, or one trigger.
func status(flags *bridge.Flags) bridge.Action {
	wait := flags.Bool("wait", false, "wait for the trigger to end")
	asJSON := flags.Bool("json", false, "print JSON")
	return func(env bridge.Env, args []string) error {
		s := relay.Open(env.Policy, env.Audit)
		if len(args) > 0 {
			return showTrigger(s, args[0], *wait, *asJSON)
		}
		o, err := s.Overview(context.Background(), "")
		if err != nil {
			return err
		}
		list, err := s.Jobs(context.Background(), 0)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(struct {
				relay.Overview
				Jobs []relay.ListedJob `json:"jobs,omitempty"`
			}{Overview: o, Jobs: list.Jobs})
		}
		printOverview(o, list.Jobs)
		return nil
	}
}

// printOverview prints the queues, the workers and the latest jobs.
func printOverview(o relay.Overview, jobs []relay.ListedJob) {
	fmt.Printf("Mailbox: %s\nQueues:  %s\n", o.Mailbox, o.Queue)
	for _, w := range o.Workers {
		fmt.Printf("Worker:  %s on %s, %d running\n", w.Claude, w.System, w.Running)
	}
	for _, job := range jobs {
		fmt.Printf("Job:     %s  %-9s  %s\n", job.ID, job.Status, reply.Printable(reply.Clip(job.Prompt, 70)))
	}
	if o.Note != "" {
		fmt.Println(relay.NoWorker+".", o.Note)
	}
}
