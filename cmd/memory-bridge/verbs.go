package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/memory"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

var verbs = []bridge.Verb{
	{Usage: "export [FILE]", Summary: "Write the graph as the official memory server's file", Define: export},
	{Usage: "import FILE", Summary: "Merge such a file in; - is standard input", Changes: true, Run: importFile},
	{
		Usage:   "restore [ID|NAME]",
		Summary: "Take a deletion back; with no argument, list them",
		Changes: true,
		Run:     restore,
	},
	{Usage: "forget [NAME]", Summary: "Erase an entity or some observations for good", Changes: true, Define: forget},
}

func export(flags *bridge.Flags) bridge.Action {
	withHistory := flags.Bool("history", false, "keep each observation's source, and superseded ones")
	return func(env bridge.Env, args []string) error {
		lines, err := open(env).Export(context.Background(), *withHistory)
		if err != nil {
			return err
		}
		return bridge.WriteText(args, lines)
	}
}

func importFile(env bridge.Env, args []string) error {
	content, err := bridge.ReadText(args[0])
	if err != nil {
		return err
	}
	counts, err := open(env).Import(context.Background(), content)
	if err != nil {
		return fmt.Errorf("nothing was imported: %w", err)
	}
	fmt.Printf(
		"New: %d entities, %d observations, %d relations.\n",
		counts.Entities,
		counts.Observations,
		counts.Relations,
	)
	for _, note := range slices.Compact(counts.Notes) {
		fmt.Println("Note:", note)
	}
	return nil
}

func restore(env bridge.Env, args []string) error {
	service := open(env)
	deletions, err := service.Deletions(context.Background())
	if err != nil {
		return err
	}
	for _, d := range slices.Backward(deletions) {
		what := reply.OneLine(reply.Clip(d.What, 200))
		if len(args) == 0 {
			fmt.Printf("%d  %s  %s  %s\n", d.ID, d.At.Format(time.DateTime), reply.OneLine(d.Client), what)
		} else if args[0] == strconv.FormatInt(d.ID, 10) || slices.Contains(strings.Split(d.What, "; "), args[0]) {
			if err := service.Restore(context.Background(), d.ID); err != nil {
				return err
			}
			fmt.Println("Restored", what)
			return nil
		}
	}
	if len(args) > 0 {
		return fmt.Errorf("no deletion has the id or the entity %q; `drawbridge memory restore` lists them", args[0])
	}
	return nil
}

func forget(flags *bridge.Flags) bridge.Action {
	var what memory.What
	flags.StringVar(
		&what.Containing,
		"containing",
		"",
		"only the observations with this `text`, of the entity or of all",
	)
	flags.BoolVar(&what.Deleted, "deleted", false, "all that has been deleted")
	return func(env bridge.Env, args []string) error {
		what.Entity = strings.Join(args, "")
		erased, err := open(env).Forget(context.Background(), what)
		if err != nil {
			return err
		}
		if erased == 0 && !what.Deleted {
			return errors.New("nothing matches; `drawbridge memory export` shows the names")
		}
		fmt.Printf("Erased %s for good.\n", reply.Count(erased, "record"))
		return nil
	}
}
