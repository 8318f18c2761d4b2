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
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay/mailbox"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

var verbs = []bridge.Verb{
	{Usage: "pair", Summary: "Give this side and the other one key and one mailbox", Changes: true, Define: pair},
	{Usage: "work", Summary: "Run Desktop's jobs with the Claude Code on this side", Changes: true, Define: work},
	{
		Usage:   "send TEXT",
		Summary: "Post a job, a notice or a question; - is standard input",
		Changes: true,
		Define:  send,
	},
	{Usage: "status [TRIGGER]", Summary: "Show the workers and the queues, or one trigger", Define: status},
	{Usage: "hook", Summary: "Give Desktop's notices to Claude Code, which runs this itself", Define: hook},
}

func pair(flags *bridge.Flags) bridge.Action {
	var p relay.Pairing
	folder := func(into *string) func(string) error {
		return func(typed string) (err error) {
			*into, err = policy.TypedPath(typed)
			return err
		}
	}
	flags.Func(
		"other-home",
		"the other side's .drawbridge `folder`, if this side can write to it",
		folder(&p.OtherHome),
	)
	flags.Func("dir", "a `folder` for the mailbox, which both sides can write to", folder(&p.Dir))
	flags.BoolVar(&p.ShowKey, "show-key", false, "print the key, to be typed on the other side")
	p.ReadKey = func() (string, error) {
		fmt.Fprint(os.Stderr, "The key, as the other side printed it: ")
		typed, _ := bufio.NewReader(os.Stdin).ReadString('\n') // none is a wrong key
		return strings.TrimPrefix(typed, "\uFEFF"), nil
	}
	return func(env bridge.Env, _ []string) error {
		if p.OtherHome != "" && (p.Dir != "" || p.ShowKey) {
			return errors.New("--other-home goes with no other flag")
		}
		words, err := relay.Pair(context.Background(), env.Policy.Settings, p)
		if err == nil {
			fmt.Println(words)
		}
		return err
	}
}

func work(flags *bridge.Flags) bridge.Action {
	var options relay.WorkOptions
	flags.IntVar(&options.AtOnce, "jobs", 2, "how many run at once")
	flags.StringVar(&options.Only, "only", "", "")
	flags.Lookup("only").Hidden = true
	return func(env bridge.Env, _ []string) error {
		if options.Log = env.Log; options.AtOnce < 1 || options.AtOnce > 64 {
			return errors.New("--jobs must be from 1 to 64")
		}
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		defer stop()
		options.Own = policy.Follow(policy.Source{Bridge: "relay", IgnoresGrant: true})
		return relay.Open(env.Policy, env.Audit).Work(ctx, options)
	}
}

func send(flags *bridge.Flags) bridge.Action {
	var job relay.Job
	kind := flags.String("as", "job", "job or notice, for Claude Code; notify or ask, for Desktop")
	flags.StringVar(&job.Path, "path", ".", "a job's folder")
	flags.StringVar(&job.Model, "model", "", "a job's model")
	flags.StringVar(&job.Continues, "continues", "", "the trigger of a job to go on from")
	wait, asJSON := flags.Bool(
		"wait",
		false,
		"wait for the result, and print that in place of the id",
	), flags.Bool(
		"json",
		false,
		"print JSON",
	)
	return func(env bridge.Env, args []string) (err error) {
		ctx, s := context.Background(), relay.Open(env.Policy, env.Audit)
		if job.Prompt = args[0]; job.Prompt == "-" {
			job.Prompt, err = bridge.ReadText("-")
		}
		if err == nil {
			job.Path, err = policy.TypedPath(job.Path)
		}
		if job.Continues != "" && !flags.Changed("path") {
			job.Path = ""
		}
		var t relay.Trigger
		switch as := strings.ToLower(*kind); {
		case err != nil:
		case as == "job":
			t, err = s.Send(ctx, job)
		case as == "notice":
			t, err = s.NotifyCode(ctx, job.Prompt)
		case as == relay.Notify, as == relay.Ask:
			t, err = s.Execute(ctx, relay.Action{Kind: as, Message: job.Prompt})
		default:
			err = errors.New("--as takes job, notice, notify or ask")
		}
		if strings.HasPrefix(t.Note, relay.NoWorker) {
			fmt.Fprintln(os.Stderr, t.Note)
		}
		switch {
		case err != nil:
			return err
		case *wait:
			return showTrigger(s, t.ID, true, *asJSON)
		case *asJSON:
			return json.NewEncoder(os.Stdout).Encode(t)
		}
		_, err = fmt.Println(t.ID)
		return err
	}
}

// showTrigger fails for a trigger that has.
func showTrigger(s *relay.Service, id string, wait, asJSON bool) error {
	ctx := context.Background()
	t, err := s.Status(ctx, id, 0, 0)
	for err == nil && wait && !t.Status.Ended() {
		t, err = s.Status(ctx, id, time.Minute, 0)
	}
	for err == nil && t.NextOffset > 0 {
		var more relay.Trigger
		more, err = s.Status(ctx, id, 0, t.NextOffset)
		t.Result, t.NextOffset = t.Result+more.Result, more.NextOffset
	}
	if err != nil {
		return err
	}
	if asJSON {
		err = json.NewEncoder(os.Stdout).Encode(t)
	} else {
		fmt.Println(reply.PrintableLines(cmp.Or(t.Result, strings.TrimSuffix(string(t.Status)+": "+t.Progress, ": "))))
		if t.Note != "" {
			fmt.Fprintln(os.Stderr, t.Note)
		}
		for _, path := range t.FilesChanged {
			fmt.Fprintln(os.Stderr, "changed:", reply.OneLine(path))
		}
	}
	if t.Status == mailbox.Failed {
		return fmt.Errorf("trigger %s failed", id)
	}
	return err
}

func status(flags *bridge.Flags) bridge.Action {
	wait, asJSON := flags.Bool("wait", false, "wait for the trigger to end"), flags.Bool("json", false, "print JSON")
	return func(env bridge.Env, args []string) error {
		s := relay.Open(env.Policy, env.Audit)
		if len(args) > 0 {
			return showTrigger(s, args[0], *wait, *asJSON)
		}
		o, err := s.Overview(context.Background(), "")
		if err != nil {
			return err
		} else if *asJSON {
			return json.NewEncoder(os.Stdout).Encode(o)
		}
		fmt.Printf("Mailbox: %s\nQueues:  %s\n", o.Mailbox, o.Queue)
		for _, w := range o.Workers {
			fmt.Printf("Worker:  %s on %s, %d running\n", w.Claude, w.System, w.Running)
		}
		if o.Note != "" {
			fmt.Println(relay.NoWorker+".", o.Note)
		}
		return nil
	}
}
