package plugins

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/args"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/supervise"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// A placeholder is {{name}} in a template's command. The person may write it with spaces inside.
var (
	placeholder       = lazy.Regexp(`\{\{([\w-]+)\}\}`)
	spacedPlaceholder = lazy.Regexp(`\{\{\s*([\w-]+)\s*\}\}`)
)

const (
	// pathType is the type of an argument that is a string to the client, and is checked by the policy.
	pathType = "path"
	// maxOutput is how many bytes of a command's output are kept. It leaves room in a reply for notices.
	maxOutput = reply.MaxSize - 500
)

// An argument is the declaration of a value that a template takes.
type argument struct {
	name              string
	Type, Description string
	Enum              list
	Default           *string
	Required          *bool
	Optional          bool
}

// A template is a command whose words are fixed before any value goes in.
type template struct {
	*program
	words     []string
	arguments []argument
}

// parseArguments returns the arguments that a template declares, in their order. node may be absent.
func parseArguments(node *yaml.Node) ([]argument, error) {
	if node.Kind != yaml.MappingNode && !node.IsZero() {
		return nil, errors.New("arguments must be lines of `name: type`")
	}
	var all []argument
	for pair := range slices.Chunk(node.Content, 2) {
		a, err := parseArgument(pair[0].Value, pair[1])
		if err == nil {
			err = a.check(all)
		}
		if err != nil {
			return nil, fmt.Errorf("argument %s: %w", a.name, err)
		}
		all = append(all, a)
	}
	return all, nil
}

// parseArgument returns the argument that node declares, by its type alone or by a mapping.
func parseArgument(name string, node *yaml.Node) (a argument, err error) {
	a = argument{name: name, Type: node.Value}
	if node.Kind != yaml.ScalarNode {
		err = decodeMapping(node, []string{"type", "description", "enum", "default", "required", "optional"}, &a)
	}
	a.Type = strings.ToLower(cmp.Or(a.Type, "string"))
	if a.Default != nil || a.Required != nil && !*a.Required {
		a.Optional = true
	}
	return a, err
}

// check returns what is wrong with an argument that is declared after these earlier ones.
func (a argument) check(earlier []argument) error {
	switch {
	case a.Type != pathType && !args.IsFieldType(a.Type):
		return errors.New("its type must be string, integer, number, boolean or path")
	case a.Enum != nil && a.Type != "string":
		return errors.New("only a string can have an enum")
	case !plainName().MatchString(a.name) || hasArgument(earlier, a.name):
		return errors.New("its name is repeated, or has more than letters, digits, _ and -")
	}
	return nil
}

func hasArgument(arguments []argument, name string) bool {
	return slices.ContainsFunc(arguments, func(a argument) bool { return a.name == name })
}

// field returns the argument as a client sees it.
func (a argument) field() args.Field {
	field := args.Field{Name: a.name, Type: a.Type, Help: a.Description, Enum: a.Enum, Optional: a.Optional}
	if a.Type == pathType {
		field.Type = "string"
	}
	return field
}

// text returns a given value, or the default for nil, as it goes into a command. It returns false if there is neither.
func (a argument) text(given any) (string, bool) {
	switch given := given.(type) {
	case nil:
		if a.Default == nil {
			return "", false
		}
		return *a.Default, true
	case float64:
		return strconv.FormatFloat(given, 'f', -1, 64), true
	default:
		return fmt.Sprint(given), true
	}
}

// openTemplate returns the tool for the template that s declares, and the function that closes its fence.
func (h *Host) openTemplate(s spec) (_ *bridge.Tool, closeFence func(), err error) {
	arguments, err := parseArguments(&s.Arguments)
	if err != nil {
		return nil, nil, err
	}
	if err := checkWords(s.Command, arguments); err != nil {
		return nil, nil, err
	}
	p, err := h.newProgram(s)
	if err != nil {
		return nil, nil, err
	}
	var fields []args.Field
	for _, a := range arguments {
		fields = append(fields, a.field())
	}
	toolSpec := bridge.Spec{
		Name:        s.Name,
		Description: s.Description,
		Effect:      bridge.Changes,
		OpenWorld:   p.isOpenWorld(),
	}
	if p.isReadOnly() {
		toolSpec.Effect = bridge.Reads
	}
	t := &template{program: p, words: s.Command, arguments: arguments}
	run := func(ctx context.Context, given map[string]any) (bridge.Reply, error) {
		return h.late.run(ctx, longCall{
			tool: s.Name, timeout: s.Timeout,
			do: func(ctx context.Context) (bridge.Reply, error) { return t.run(ctx, given) },
		})
	}
	return new(bridge.NewDeclaredTool(toolSpec, fields, run)), p.fence.Close, nil
}

// values returns, by name, the text of each argument that is given or has a default. A path is checked by the
// plugin's policy, and made absolute.
func (t *template) values(given map[string]any) (map[string]string, error) {
	values := map[string]string{}
	for _, a := range t.arguments {
		value, exists := a.text(given[a.name])
		if !exists {
			continue
		}
		if a.Type == pathType {
			place, err := t.policy.Resolve(value, policy.Read)
			if err != nil {
				return nil, err
			}
			value = place.Path
		} else if strings.ContainsRune(value, 0) {
			return nil, fmt.Errorf("argument %q holds a NUL character", a.name)
		}
		values[a.name] = value
	}
	return values, nil
}

// fill returns the program's arguments with the given values in them. It leaves out a word whose value is missing.
func (t *template) fill(given map[string]any) (argv []string, err error) {
	values, err := t.values(given)
	if err != nil {
		return nil, err
	}
	for _, word := range t.words[1:] {
		isComplete := true
		filled := placeholder().ReplaceAllStringFunc(expandHome(word), func(written string) string {
			value, exists := values[strings.Trim(written, "{}")]
			isComplete = isComplete && exists
			return value
		})
		if !isComplete {
			continue
		}
		// A value may not start with a dash even after --, which some programs do not know.
		if strings.HasPrefix(word, "{{") && strings.HasPrefix(filled, "-") {
			return nil, policy.Refuse("the value for %s starts with a dash, and would be taken for an option", word)
		}
		argv = append(argv, filled)
	}
	return argv, nil
}

// run is the template's tool. It runs the command, and returns its output, in an error if the exit code is not 0.
func (t *template) run(ctx context.Context, given map[string]any) (bridge.Reply, error) {
	argv, err := t.fill(given)
	if err != nil {
		return bridge.Reply{}, err
	}
	process, err := t.start(
		ctx,
		supervise.Command{Command: sandbox.Command{Argv: argv}},
		supervise.Reach{Named: fullPathsIn(given)},
	)
	if err != nil {
		return bridge.Reply{}, err
	}
	stopWatching := context.AfterFunc(ctx, process.Kill)
	defer stopWatching()
	ended := make(chan sandbox.Exit, 1)
	go func() { ended <- waitAndKillRest(process.Process) }()
	output := readOutput(process.Output)
	process.Output.Close()
	exit := <-ended
	audit.Note(ctx, "exit", exit.Code)
	lines := linesOf(ctx, process.Finish(ctx), "")
	if exit.Code != 0 {
		err = fmt.Errorf("%w\n%s", cmp.Or(ctx.Err(), exitError(exit)), output)
		return withLines(bridge.Reply{}, t.withHint(err), lines)
	}
	return withLines(bridge.Reply{Text: cmp.Or(output, "[no output]")}, nil, lines)
}

// readOutput reads to the end, and returns the first maxOutput bytes as valid UTF-8, with a notice if there were more.
func readOutput(from io.Reader) string {
	kept, _ := io.ReadAll(io.LimitReader(from, maxOutput))
	dropped, _ := io.Copy(io.Discard, from)
	output := strings.ToValidUTF8(string(kept), "?")
	if dropped > 0 {
		output += fmt.Sprintf("\n[cut: %d more bytes do not fit in a reply]", dropped)
	}
	return output
}
