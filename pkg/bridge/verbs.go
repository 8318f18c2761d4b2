package bridge

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// Terminal is the client's name on the audit chain when the person runs a verb.
const Terminal = "terminal"

// A Verb is a command for the person, run as `drawbridge <bridge> <verb>`.
type Verb struct {
	// Usage is the verb's name and its arguments, as in "import FILE". An argument in brackets is optional, and one
	// with ... repeats.
	Usage   string
	Summary string
	// Changes puts each run on the audit chain, without its arguments, and refuses a run from within the sandbox.
	Changes bool
	// ErrorCode is the exit code of a failure, if not 1.
	ErrorCode int
	// Run does the work of a verb that has no flags.
	Run Action
	// Define takes the place of Run for a verb with flags. It adds them, and returns what to run once they are parsed.
	Define func(flags *Flags) Action
}

// An Action does a verb's work. args are the arguments that are not flags.
type Action func(env Env, args []string) error

// Flags is the set to which Verb.Define adds a verb's flags.
type Flags = pflag.FlagSet

// An Exit is an Action's error with an exit code of its own.
type Exit struct {
	Code int
	Err  error
}

func (e *Exit) Error() string { return e.Err.Error() }

func (v Verb) name() string {
	name, _, _ := strings.Cut(v.Usage, " ")
	return name
}

// takes reports whether the verb's Usage allows this many arguments.
func (v Verb) takes(count int) bool {
	shown := strings.Count(v.Usage, " ")
	required := shown - strings.Count(v.Usage, "[")
	repeats := strings.Contains(v.Usage, "...")
	return count >= required && (count <= shown || repeats)
}

// withErrorCode gives a failure the verb's ErrorCode, unless it has a code already.
func (v Verb) withErrorCode(err error) error {
	if _, hasCode := errors.AsType[*Exit](err); err == nil || hasCode || v.ErrorCode == 0 {
		return err
	}
	return &Exit{Code: v.ErrorCode, Err: err}
}

// hasVerb reports whether the bridge has a verb of this name.
func (b Bridge) hasVerb(name string) bool {
	return slices.ContainsFunc(b.Verbs, func(v Verb) bool { return v.name() == name })
}

// verbList returns a line of help for each verb.
func (b Bridge) verbList() string {
	var list strings.Builder
	for _, v := range b.Verbs {
		fmt.Fprintf(&list, "  drawbridge %-32s %s\n", b.Name+" "+v.Usage, v.Summary)
	}
	return list.String()
}

// dispatchVerb runs the verb that args start with.
func (b Bridge) dispatchVerb(args []string) error {
	for _, v := range b.Verbs {
		if v.name() == args[0] {
			return v.withErrorCode(b.runVerb(v, args[1:]))
		}
	}
	if args[0] == "help" {
		fmt.Print(b.verbList())
		return nil
	}
	return fmt.Errorf("there is no command %q; there are:\n%s", args[0], b.verbList())
}

// runVerb parses a verb's flags and arguments, and then runs it or prints its help.
func (b Bridge) runVerb(v Verb, args []string) error {
	flags := pflag.NewFlagSet(v.name(), pflag.ContinueOnError)
	flags.Usage = func() {}
	action := v.Run
	if v.Define != nil {
		action = v.Define(flags)
	}
	usage := "drawbridge " + b.Name + " " + v.Usage
	err := flags.Parse(args)
	switch {
	case errors.Is(err, pflag.ErrHelp):
		fmt.Printf("%s\n\nUsage: %s\n%s", v.Summary, usage, flags.FlagUsages())
		return nil
	case err != nil:
		return err
	case !v.takes(flags.NArg()):
		return errors.New("usage: " + usage)
	}
	return b.runAction(v, action, flags.Args())
}

// runAction loads the settings, records the run if the verb changes anything, and runs the verb's action.
func (b Bridge) runAction(v Verb, action Action, args []string) error {
	settings, err := policy.Load(b.Name, nil)
	if err != nil {
		return err
	}
	env, closeEnv := newEnv(b.binary(), policy.Loaded{Policy: policy.New(settings)})
	defer closeEnv()
	if v.Changes {
		if sandbox.InCommand() {
			return sandbox.ErrOnlyForThePerson
		}
		record := callRecord{Bridge: b.Name, Client: Terminal}
		if _, err := env.Audit.Append(audit.KindCall, b.Name+" "+v.name(), record); err != nil {
			return notOnRecord(err)
		}
	}
	return action(env, args)
}
