package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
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
	{Usage: "move", Summary: "Copy this machine's memory to the server at STORE_URL", Changes: true, Run: move},
}

// export defines the verb that writes the graph to a file, or to standard output.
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

// importFile merges the file named in args into the graph, and prints what was new.
func importFile(env bridge.Env, args []string) error {
	content, err := bridge.ReadText(args[0])
	if err != nil {
		return err
	}
	counts, err := open(env).Import(context.Background(), content)
	if err != nil {
		return fmt.Errorf("nothing was imported: %w", err)
	}
	fmt.Printf("New: %d entities, %d observations, %d relations.\n",
		counts.Entities, counts.Observations, counts.Relations)
	for _, note := range slices.Compact(counts.Notes) {
		fmt.Println("Note:", note)
	}
	return nil
}

// restore takes back the latest deletion that has the id or the entity in args. With no argument, it lists them all.
func restore(env bridge.Env, args []string) error {
	service := open(env)
	deletions, err := service.Deletions(context.Background())
	if err != nil {
		return err
	}
	slices.Reverse(deletions)
	if len(args) == 0 {
		for _, d := range deletions {
			fmt.Printf("%d  %s  %s  %s\n", d.ID, d.At.Format(time.DateTime), reply.OneLine(d.Client), summary(d))
		}
		return nil
	}
	i := slices.IndexFunc(deletions, func(d memory.Deletion) bool { return d.IsNamedBy(args[0]) })
	if i < 0 {
		return fmt.Errorf("no deletion has the id or the entity %q; `drawbridge memory restore` lists them", args[0])
	}
	if err := service.Restore(context.Background(), deletions[i].ID); err != nil {
		return err
	}
	fmt.Println("Restored", summary(deletions[i]))
	return nil
}

// summary returns what a deletion removed, as one short line that is safe to print.
func summary(d memory.Deletion) string { return reply.OneLine(reply.Clip(d.What, 200)) }

// forget defines the verb that erases an entity, some observations, or all that has been deleted.
func forget(flags *bridge.Flags) bridge.Action {
	var what memory.Selection
	flags.StringVar(&what.Containing, "containing", "",
		"only the observations with this `text`, of the entity or of all")
	flags.BoolVar(&what.Exactly, "exactly", false, "with --containing, only those that are just that text")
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
		if env.Policy.StoreURL != "" {
			fmt.Println("That cannot reach the server's backups, replicas or write-ahead log, " +
				"or a memory.db from which this store was moved.")
		}
		return nil
	}
}

// move copies the local store to the server, and prints what it did.
func move(env bridge.Env, _ []string) error {
	done, err := memory.Move(context.Background(), env.Policy.Settings)
	if err == nil {
		fmt.Println(done)
	}
	return err
}
