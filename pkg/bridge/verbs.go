package bridge

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// A Verb is a command for the person, run as `drawbridge <bridge> <verb>`.
type Verb struct {
	// Usage is its name and its arguments, as in "import FILE". One in brackets is optional, and one with ... repeats.
	Usage, Summary string
	// Changes puts each run on the audit chain, without its arguments.
	Changes bool
	// ErrorCode is the exit code of a failure, if not 1.
	ErrorCode int
	Run       Action
	// Define, for a verb with flags, adds them and gives what to run once they are parsed.
	Define func(flags *Flags) Action
}

// An Action does a verb's work.
type Action func(env Env, args []string) error

// An Exit is an Action's error with an exit code of its own.
type Exit struct {
	Code int
	Err  error
}

func (e *Exit) Error() string { return e.Err.Error() }

// Flags are a verb's.
type Flags = pflag.FlagSet

func (v Verb) name() string { return strings.Fields(v.Usage)[0] }

func (b Bridge) verbList() (list string) {
	for _, v := range b.Verbs {
		list += fmt.Sprintf("  drawbridge %-32s %s\n", b.Name+" "+v.Usage, v.Summary)
	}
	return list
}

func (b Bridge) runVerb(v Verb, args []string) error {
	flags := pflag.NewFlagSet(v.name(), pflag.ContinueOnError)
	flags.Usage = func() {}
	run, usage := v.Run, "drawbridge "+b.Name+" "+v.Usage
	if v.Define != nil {
		run = v.Define(flags)
	}
	err := flags.Parse(args)
	most := strings.Count(v.Usage, " ")
	switch {
	case errors.Is(err, pflag.ErrHelp):
		fmt.Printf("%s\n\nUsage: %s\n%s", v.Summary, usage, flags.FlagUsages())
		return nil
	case err != nil:
		return err
	case flags.NArg() < most-strings.Count(v.Usage, "["), flags.NArg() > most && !strings.Contains(v.Usage, "..."):
		return errors.New("usage: " + usage)
	}
	settings, err := policy.Load(b.Name, nil)
	if err != nil {
		return err
	}
	env, exit := newEnv(b.binary(), policy.Loaded{Policy: policy.New(settings)})
	defer exit()
	if v.Changes {
		if sandbox.InCommand() {
			return sandbox.ErrOnlyForThePerson
		}
		if _, err := env.Audit.Append(
			audit.KindCall,
			b.Name+" "+v.name(),
			callRecord{Bridge: b.Name, Client: Terminal},
		); err != nil {
			return fmt.Errorf("nothing was changed, because every change must be on record: %w", err)
		}
	}
	return run(env, flags.Args())
}

// Terminal stands for the client when the person runs a verb.
const Terminal = "terminal"

// ReadText gives the text of a file that the person has named, or for "-" of standard input.
func ReadText(typed string) (string, error) {
	const largest = 1 << 30
	in := os.Stdin
	if typed != "-" {
		path, err := policy.TypedPath(typed)
		if err == nil {
			in, err = os.Open(path)
		}
		if err != nil {
			return "", err
		}
		defer in.Close()
	}
	data, err := io.ReadAll(io.LimitReader(in, largest+1))
	if err != nil || len(data) > largest {
		return "", errors.Join(err, fmt.Errorf("%s cannot be read, or is over 1 GB", typed))
	}
	content, _, err := textfile.Decode(data)
	if err != nil {
		return "", fmt.Errorf("%s %w", typed, err)
	}
	return content, nil
}

// WriteText puts data in the file that the person has named, if any, and otherwise on standard output.
func WriteText(args []string, data []byte) error {
	if len(args) == 0 || args[0] == "-" {
		_, err := os.Stdout.Write(data)
		return err
	}
	path, err := policy.TypedPath(args[0])
	if err != nil {
		return err
	}
	return statefile.Replace(path, data)
}
