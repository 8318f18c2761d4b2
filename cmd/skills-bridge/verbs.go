package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/term"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/skills"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// verbs are the commands under `drawbridge skills`.
var verbs = []bridge.Verb{
	{Usage: "new NAME|FOLDER", Summary: "Make a skill to start from", Changes: true, Define: newSkill},
	{Usage: "sign NAME|FOLDER", Summary: "Sign all of a skill's files", Changes: true, Define: sign},
	{
		Usage:   "trust KEY|FILE",
		Summary: "Trust the skills that a minisign public key has signed",
		Changes: true,
		Define:  trust,
	},
	{Usage: "add FOLDER|ZIP|URL", Summary: "Put other people's skills in quarantine", Changes: true, Run: add},
	{Usage: "remove NAME", Summary: "Set a skill aside", Changes: true, Run: remove},
	{Usage: "doctor [FOLDER]", Summary: "Check every skill on disk, or one folder", Run: doctor},
}

// isPath reports whether an argument is a folder's path, and not a skill's name.
func isPath(typed string) bool { return strings.ContainsAny(typed, `/\~`) || typed == "." }

// newSkill defines `skills new`. A skill that is given only a name goes into the first folder of SKILLS_PATH.
func newSkill(flags *bridge.Flags) bridge.Action {
	isCode := flags.Bool("code", false, "make a TypeScript skill")
	return func(env bridge.Env, args []string) error {
		folder, err := newFolder(env.Policy, args[0], *isCode)
		if err != nil {
			return err
		}
		if err := skills.New(folder, *isCode); err != nil {
			return err
		}
		fmt.Println("Made", folder)
		return nil
	}
}

// sign defines `skills sign`. Its argument is a folder if one of that name exists, and otherwise a skill's name.
func sign(flags *bridge.Flags) bridge.Action {
	keyFile := flags.String(
		"key",
		"",
		"a minisign secret key `file`; by default one that Drawbridge makes and keeps for you",
	)
	return func(env bridge.Env, args []string) error {
		folder, err := policy.TypedPath(args[0])
		if _, missing := os.Stat(args[0]); missing != nil {
			for _, s := range open(env).Discover() {
				if s.Name == args[0] && s.Folder != "" {
					folder = s.Folder
				}
			}
		}
		if err != nil {
			return err
		}
		key, err := skills.KeysIn(env.Policy.Home).SigningKey(*keyFile, askPassword)
		if err != nil {
			return fmt.Errorf("the key cannot be used: %w", err)
		}
		public, err := skills.Sign(folder, key)
		if err != nil {
			return fmt.Errorf("%s was not signed: %w", folder, err)
		}
		fmt.Printf("Signed %s. Whoever is to trust it, you too, runs:\n\n  drawbridge skills trust %s\n", folder,
			public)
		return nil
	}
}

// askPassword reads a key's password from the terminal without showing it.
func askPassword() (string, error) {
	fmt.Fprint(os.Stderr, "The key's password: ")
	password, err := term.ReadPassword(int(os.Stdin.Fd()))
	fmt.Fprintln(os.Stderr)
	return string(password), err
}

// trust defines `skills trust`. Its argument is a key's file if one of that name exists, and otherwise the key itself.
func trust(flags *bridge.Flags) bridge.Action {
	revoke := flags.Bool("revoke", false, "stop trusting it")
	return func(env bridge.Env, args []string) (err error) {
		key := args[0]
		if _, missing := os.Stat(key); missing == nil {
			key, err = bridge.ReadText(key)
			if err != nil {
				return err
			}
		}
		id, err := skills.KeysIn(env.Policy.Home).Trust(key, *revoke)
		if err != nil {
			return err
		}
		if *revoke {
			fmt.Println("No longer trusting the key", id)
		} else {
			fmt.Println("Trusted the key", id)
		}
		return nil
	}
}

// add runs `skills add`, and prints what the scan of each new skill found.
func add(env bridge.Env, args []string) error {
	added, err := skills.Add(context.Background(), env.Policy, args[0])
	if err != nil {
		return err
	}
	for _, s := range added {
		fmt.Printf("Added %s in %s; you will be asked to approve it on first use.\n", s.Name, s.Folder)
		for _, finding := range s.Findings {
			fmt.Println("  It", reply.OneLine(finding))
		}
	}
	return nil
}

// remove runs `skills remove`.
func remove(env bridge.Env, args []string) error {
	kept, err := open(env).Remove(args[0])
	if err == nil {
		fmt.Println("Removed; its folder is kept as", kept)
	}
	return err
}

// doctor runs `skills doctor`. It fails if any skill is broken.
func doctor(env bridge.Env, args []string) error {
	if len(args) == 1 {
		return checkFolder(args[0])
	}
	all := open(env).Discover()
	broken := 0
	for _, s := range all {
		if s.Problem != "" {
			broken++
			fmt.Printf("BROKEN %s: %s\n  in %s\n", s.Name, s.Problem, reply.OneLine(s.Folder))
		} else if s.Trust != skills.System {
			fmt.Println(strings.TrimSuffix(fmt.Sprintf("ok     %s (%s): %s", s.Name, s.Trust, s.Note), ": "))
		}
	}
	fmt.Printf("%s, from those built in and from %s\n", reply.Count(len(all), "skill"),
		strings.Join(env.Policy.SkillsPath, ", "))
	if broken > 0 {
		return errors.New(reply.Count(broken, "skill") + " cannot be used")
	}
	return nil
}

// checkFolder prints that a folder holds a valid skill, or returns why it does not.
func checkFolder(typed string) error {
	folder, err := policy.TypedPath(typed)
	if err != nil {
		return err
	}
	s, err := skills.Validate(folder)
	if err != nil {
		return err
	}
	fmt.Println(s.Name, "is a valid skill.")
	return nil
}

// newFolder returns the folder for a new skill, which is given by its name or by a path.
func newFolder(p *policy.Policy, typed string, isCode bool) (string, error) {
	switch {
	case isPath(typed) || len(p.SkillsPath) == 0:
		return policy.TypedPath(typed)
	case isCode:
		return filepath.Join(p.SkillsPath[0], "verified", typed), nil
	}
	return filepath.Join(p.SkillsPath[0], typed), nil
}
