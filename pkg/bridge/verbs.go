package bridge

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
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

// argumentCount returns the check that the verb has as many arguments as its Usage shows.
func (v Verb) argumentCount() cobra.PositionalArgs {
	all := strings.Count(v.Usage, " ")
	required := all - strings.Count(v.Usage, "[")
	if strings.Contains(v.Usage, "...") {
		return cobra.MinimumNArgs(required)
	}
	return cobra.RangeArgs(required, all)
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

// dispatchVerb runs the verb that args start with. Only this builds cobra's commands, so serving never does.
func (b Bridge) dispatchVerb(args []string) error {
	root := &cobra.Command{
		Use:                b.binary(),
		Args:               cobra.ArbitraryArgs,
		DisableFlagParsing: true,
		SilenceErrors:      true,
		SilenceUsage:       true,
		CompletionOptions:  cobra.CompletionOptions{DisableDefaultCmd: true},
		RunE: func(*cobra.Command, []string) error {
			return fmt.Errorf("there is no command %q; there are:\n%s", args[0], b.verbList())
		},
	}
	root.SetHelpCommand(&cobra.Command{
		Use:                "help",
		DisableFlagParsing: true,
		Run:                func(*cobra.Command, []string) { fmt.Print(b.verbList()) },
	})
	for _, v := range b.Verbs {
		root.AddCommand(b.verbCommand(v))
	}
	root.SetArgs(args)
	return root.Execute()
}

// verbCommand returns the cobra command for a verb.
func (b Bridge) verbCommand(v Verb) *cobra.Command {
	usage := "drawbridge " + b.Name + " " + v.Usage
	command := &cobra.Command{Use: v.Usage}
	flags := command.Flags()
	action := v.Run
	if v.Define != nil {
		action = v.Define(flags)
	}
	command.Args = func(command *cobra.Command, args []string) error {
		if v.argumentCount()(command, args) != nil {
			return v.withErrorCode(errors.New("usage: " + usage))
		}
		return nil
	}
	command.RunE = func(_ *cobra.Command, args []string) error {
		return v.withErrorCode(b.runAction(v, action, args))
	}
	command.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return v.withErrorCode(err) })
	command.SetHelpFunc(func(*cobra.Command, []string) {
		flags.Lookup("help").Hidden = true
		fmt.Printf("%s\n\nUsage: %s\n%s", v.Summary, usage, flags.FlagUsages())
	})
	return command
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
