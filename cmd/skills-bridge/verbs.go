package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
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
	{Usage: "doctor [FOLDER]", Summary: "Check and scan every skill on disk, or one folder", Run: doctor},
}

// isPath reports whether an argument is a folder's path, and not a skill's name.
func isPath(typed string) bool { return strings.ContainsAny(typed, `/\~`) || typed == "." }

// newSkill defines `skills new`. A skill that is given only a name goes into the first folder of SKILLS_PATH.
func newSkill(flags *bridge.Flags) bridge.Action {
	isCode := flags.Bool("code", false, "make a TypeScript skill, signed with your key so that it runs")
	return func(env bridge.Env, args []string) error {
		folder, err := newFolder(env.Policy, args[0], *isCode)
		if err != nil {
			return err
		}
		if err := skills.New(folder, *isCode); err != nil {
			return err
		}
		fmt.Println("Made", folder)
		if !*isCode {
			return nil
		}
		return signNew(env, folder)
	}
}

// signNew signs a new code skill, and says how to run it and how to keep it trusted.
func signNew(env bridge.Env, folder string) error {
	keys := skills.KeysIn(env.Policy.Home)
	public, err := keys.SignOwn(folder)
	if err != nil {
		return fmt.Errorf("it was not signed, so it needs approval or `drawbridge skills sign`: %w", err)
	}
	all, made := open(env).Discover(), policy.RealPath(folder)
	i := slices.IndexFunc(
		all,
		func(s *skills.Skill) bool { return s.Folder != "" && policy.RealPath(s.Folder) == made },
	)
	if i < 0 {
		fmt.Println("It is signed with your key, but is not offered: see SKILLS_PATH and ENABLED_SKILLS.")
		fmt.Println("After each edit, sign its folder again with `drawbridge skills sign`.")
		return nil
	}
	s := all[i]
	if s.Problem != "" {
		return fmt.Errorf("it cannot be used: %s", s.Problem)
	}
	if !keys.Vouch(folder) {
		fmt.Printf("It is signed with your key, which you do not trust at present. To trust it:\n\n"+
			"  drawbridge skills trust %s\n\n", public)
	} else if s.Trust == skills.Verified {
		fmt.Print("It is signed with your key, so it needs no approval. ")
	}
	fmt.Printf("To run it:\n\n  drawbridge call apply_skill '{\"skillName\": %q, \"args\": [\"hello\"]}'\n\n", s.Name)
	fmt.Printf("An edit ends that trust. To keep it, run this after each one:\n\n  drawbridge skills sign %s\n", s.Name)
	return nil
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
		keys := skills.KeysIn(env.Policy.Home)
		key, err := keys.SigningKey(*keyFile, askPassword)
		if err != nil {
			return fmt.Errorf("the key cannot be used: %w", err)
		}
		public, err := skills.Sign(folder, key)
		if err != nil {
			return fmt.Errorf("%s was not signed: %w", folder, err)
		}
		who := "Whoever is to trust it, you too,"
		if keys.Vouch(folder) {
			who = "You trust that key. Whoever else is to trust it"
		}
		fmt.Printf("Signed %s. %s runs:\n\n  drawbridge skills trust %s\n", folder, who, public)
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
		printFindings(s.Findings)
	}
	return nil
}

// printFindings prints what a scan has found in a skill, below the line that names it.
func printFindings(findings []string) {
	for _, finding := range findings {
		fmt.Println("  It", reply.OneLine(finding))
	}
}

// scan returns what a scan finds in a skill's folder. A folder that cannot be scanned must not pass for a clean one.
func scan(folder string) []string {
	findings, err := skills.ScanFolder(folder)
	if err != nil {
		return []string{"was not scanned: " + err.Error()}
	}
	return findings
}

// remove runs `skills remove`.
func remove(env bridge.Env, args []string) error {
	kept, err := open(env).Remove(args[0])
	if err == nil {
		fmt.Println("Removed; its folder is kept as", kept)
	}
	return err
}

// doctor runs `skills doctor`. It fails if any skill is broken, but not for what a scan finds, which may be harmless.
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
			verdict, findings := "ok", scan(s.Folder)
			if findings != nil {
				verdict = "REVIEW"
			}
			fmt.Println(strings.TrimSuffix(fmt.Sprintf("%-6s %s (%s): %s", verdict, s.Name, s.Trust, s.Note), ": "))
			printFindings(findings)
		}
	}
	fmt.Printf("%s, from those built in and from %s\n", reply.Count(len(all), "skill"),
		strings.Join(env.Policy.SkillsPath, ", "))
	if broken > 0 {
		return errors.New(reply.Count(broken, "skill") + " cannot be used")
	}
	return nil
}

// checkFolder prints that a folder holds a valid skill and what a scan finds there, or returns why it holds none.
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
	printFindings(scan(folder))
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
