package main

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/term"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/tasks"
)

var verbs = []bridge.Verb{
	{Usage: "board [PROJECT]", Summary: "Show the tasks in columns", Define: board},
	{Usage: "export [FILE]", Summary: "Write every task as JSON lines", Run: export},
	{Usage: "import FILE", Summary: "Add the tasks in an export; - is standard input", Changes: true, Run: importFile},
	{Usage: "restore [ID]", Summary: "Bring a deleted task back; with no id, list them", Changes: true, Run: restore},
	{Usage: "move", Summary: "Copy this machine's tasks to the server at STORE_URL", Changes: true, Run: move},
}

// board defines the verb that prints the tasks in columns, as wide as the terminal.
func board(flags *bridge.Flags) bridge.Action {
	limit := flags.UintP("limit", "n", 15, "the most tasks in a column")
	project := flags.String("project", "", "show only this project")
	return func(env bridge.Env, args []string) error {
		width, _, err := term.GetSize(int(os.Stdout.Fd()))
		if err != nil || width == 0 {
			width = 160
		}
		columns, err := open(env).Board(context.Background(), *project+strings.Join(args, ""), int(*limit), width)
		fmt.Print(columns)
		return err
	}
}

// export writes every task to the file named in args, or to standard output.
func export(env bridge.Env, args []string) error {
	lines, err := open(env).Export(context.Background())
	if err != nil {
		return err
	}
	return bridge.WriteText(args, lines)
}

// importFile adds the tasks in the file named in args, and prints how many were new.
func importFile(env bridge.Env, args []string) error {
	content, err := bridge.ReadText(args[0])
	if err != nil {
		return err
	}
	counts, err := open(env).Import(context.Background(), content)
	if err != nil {
		return fmt.Errorf("nothing was imported: %w", err)
	}
	fmt.Printf("Added %s, %d of them under new ids; %d were already there.\n",
		reply.Count(counts.Added, "task"), counts.Renumbered, counts.AlreadyThere)
	return nil
}

// restore brings back the deleted task whose id is in args. With no argument, it lists the deleted tasks.
func restore(env bridge.Env, args []string) error {
	if len(args) == 0 {
		deleted, err := open(env).Deleted(context.Background())
		for _, t := range deleted {
			fmt.Println(t.ID, reply.OneLine(t.Title))
		}
		return err
	}
	id, _ := strconv.ParseInt(strings.TrimPrefix(args[0], "#"), 10, 64)
	if err := open(env).Restore(context.Background(), bridge.Terminal, id); err != nil {
		return err
	}
	fmt.Println("Restored task", id)
	return nil
}

// move copies the local store to the server, and prints what it did.
func move(env bridge.Env, _ []string) error {
	done, err := tasks.Move(context.Background(), env.Policy)
	if err == nil {
		fmt.Println(done)
	}
	return err
}
