package plugins

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

var (
	placeholder       = lazy.Regexp(`\{\{([\w-]+)\}\}`)
	spacedPlaceholder = lazy.Regexp(`\{\{\s*([\w-]+)\s*\}\}`)
	interpreter       = lazy.Regexp(`(?i)^(?:(?:ba|da|z|k|fi)?sh|python[\d.]*|node|perl|ruby|php|[gm]?awk)(?:\.exe)?$`)
	windowsShell      = lazy.Regexp(`(?i)^(?:cmd|powershell|pwsh)(?:\.exe)?$`)
	// The word after one of these is no script: it is the option's value, or code after which more options may come.
	optionWithValue = lazy.Regexp(`^(?:[-+][a-z]*o|-[OWXIFv]|--(?:require|import|rcfile))$`)
	optionWithCode  = lazy.Regexp(`^(?:-[a-z]*[eEpr]|--eval|--print)$`)
)

// An argument is one of a template's.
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

func parseArguments(node *yaml.Node) (all []argument, err error) {
	if node.Kind != yaml.MappingNode && !node.IsZero() {
		return nil, errors.New("arguments must be lines of `name: type`")
	}
	for pair := range slices.Chunk(node.Content, 2) {
		a := argument{name: pair[0].Value, Type: pair[1].Value}
		if pair[1].Kind != yaml.ScalarNode {
			err = decode(pair[1], []string{"type", "description", "enum", "default", "required", "optional"}, &a)
		}
		a.Type, a.Optional = strings.ToLower(
			cmp.Or(a.Type, "string"),
		), a.Optional || a.Default != nil ||
			a.Required != nil && !*a.Required
		if _, isKnown := bridge.FieldTypes[a.Type]; err == nil && !isKnown && a.Type != "path" {
			err = errors.New("its type must be string, integer, number, boolean or path")
		} else if a.Enum != nil && a.Type != "string" {
			err = errors.New("only a string can have an enum")
		} else if !plainName().MatchString(a.name) || slices.ContainsFunc(all, func(other argument) bool { return other.name == a.name }) {
			err = errors.New("its name is repeated, or has more than letters, digits, _ and -")
		}
		if err != nil {
			return nil, fmt.Errorf("argument %s: %w", a.name, err)
		}
		all = append(all, a)
	}
	return all, nil
}

func checkWords(words []string, arguments []argument) error {
	code := codeEnd(words)
	for i, word := range words {
		for _, found := range placeholder().FindAllStringSubmatch(word, -1) {
			switch {
			case !slices.ContainsFunc(arguments, func(a argument) bool { return a.name == found[1] }):
				return fmt.Errorf("its command has %s, which is not among its arguments", found[0])
			case i == 0:
				return errors.New("a value cannot be the program")
			case i < code:
				return fmt.Errorf(
					`%s would be run as code; pass it after the script, as in sh -c 'wc "$1"' sh %[1]s`,
					found[0],
				)
			}
		}
	}
	return nil
}

// codeEnd counts the words up to the end of an interpreter's options and script, if the command has one.
func codeEnd(words []string) int {
	at := slices.IndexFunc(words, func(word string) bool {
		return interpreter().MatchString(filepath.Base(word)) || windowsShell().MatchString(filepath.Base(word))
	})
	if at < 0 {
		return 0
	}
	name, hasCode := filepath.Base(words[at]), false
	for i := at + 1; i < len(words); i++ {
		switch word := words[i]; {
		case windowsShell().MatchString(name): // which takes the rest of the line for code
			if strings.EqualFold(word, "-File") {
				return i + 2
			}
		case optionWithValue().MatchString(word):
			i++
		case optionWithCode().MatchString(word) && !strings.Contains(name, "sh") && !strings.HasPrefix(name, "python"):
			if hasCode = true; i+1 < len(words) && !strings.HasPrefix(words[i+1], "-") {
				i++
			}
		case strings.HasPrefix(word, "-"):
		case hasCode:
			return i
		default:
			return i + 1
		}
	}
	return len(words)
}

func (h *Host) openTemplate(s spec) (_ bridge.Tool, closing func(), err error) {
	t := &template{words: s.Command}
	if t.arguments, err = parseArguments(&s.Arguments); err == nil {
		err = checkWords(t.words, t.arguments)
	}
	if err == nil {
		t.program, err = h.newProgram(s)
	}
	if err != nil {
		return bridge.Tool{}, nil, err
	}
	var fields []bridge.Field
	for _, a := range t.arguments {
		fields = append(
			fields,
			bridge.Field{
				Name:     a.name,
				Type:     strings.Replace(a.Type, "path", "string", 1),
				Help:     a.Description,
				Enum:     a.Enum,
				Optional: a.Optional,
			},
		)
	}
	definition := bridge.Spec{
		Name:        s.Name,
		Description: s.Description,
		Effect:      bridge.Changes,
		OpenWorld:   t.policy.Network || t.isFree,
	}
	if t.isInert {
		definition.Effect = bridge.Reads
	}
	return bridge.NewDeclaredTool(definition, fields, t.run), t.fence.Close, nil
}

// fill leaves out a word whose value is missing.
func (t *template) fill(given map[string]any) (argv []string, err error) {
	values := map[string]string{}
	for _, a := range t.arguments {
		switch value := given[a.name].(type) {
		case nil:
			if a.Default == nil {
				continue
			}
			values[a.name] = *a.Default
		case float64:
			values[a.name] = strconv.FormatFloat(value, 'f', -1, 64)
		default:
			values[a.name] = fmt.Sprint(value)
		}
		if a.Type == "path" {
			place, err := t.policy.Resolve(values[a.name], policy.Read)
			if values[a.name] = place.Path; err != nil {
				return nil, err
			}
		} else if strings.ContainsRune(values[a.name], 0) {
			return nil, fmt.Errorf("argument %q holds a NUL character", a.name)
		}
	}
	for _, word := range t.words[1:] {
		isWhole := true
		filled := placeholder().ReplaceAllStringFunc(withHome(word), func(found string) string {
			value, has := values[strings.Trim(found, "{}")]
			isWhole = isWhole && has
			return value
		})
		if !isWhole {
			continue
		}
		// Not even after --, which some programs do not know.
		if strings.HasPrefix(word, "{{") && strings.HasPrefix(filled, "-") {
			return nil, policy.Refuse("the value for %s starts with a dash, and would be taken for an option", word)
		}
		argv = append(argv, filled)
	}
	return argv, nil
}

func (t *template) run(ctx context.Context, given map[string]any) (bridge.Reply, error) {
	argv, err := t.fill(given)
	if err != nil {
		return bridge.Reply{}, err
	}
	process, err := t.start(ctx, sandbox.Command{Argv: argv})
	if err != nil {
		return bridge.Reply{}, err
	}
	defer context.AfterFunc(ctx, process.Kill)()
	ended := make(chan sandbox.Exit, 1)
	go func() {
		exit := process.Wait()
		process.Kill() // nothing that it started stays behind, or holds the pipe
		process.WaitAll()
		ended <- exit
	}()
	start, _ := io.ReadAll(io.LimitReader(process.Output, reply.MaxSize-500))
	more, _ := io.Copy(io.Discard, process.Output)
	process.Output.Close()
	exit, output := <-ended, strings.ToValidUTF8(string(start), "?")
	if more > 0 {
		output += fmt.Sprintf("\n[cut: %d more bytes do not fit in a reply]", more)
	}
	if audit.Note(ctx, "exit", exit.Code); exit.Code != 0 {
		return bridge.Reply{}, fmt.Errorf("%w\n%s", cmp.Or(ctx.Err(), exitError(exit)), output)
	}
	return bridge.Reply{Text: cmp.Or(output, "[no output]")}, nil
}
