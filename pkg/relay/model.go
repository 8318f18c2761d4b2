package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
)

// modelPattern matches a model's alias or id, and nothing that could be taken for a flag.
var modelPattern = lazy.Regexp(`^[A-Za-z0-9][\w.:/@\[\]-]{0,199}$`)

// modelName checks a model's name, and returns it as Claude Code takes it, or "" for Claude Code's own choice.
func modelName(typed string) (string, error) {
	name := strings.TrimSpace(typed)
	switch {
	case name == "", strings.EqualFold(name, "default"):
		return "", nil
	case !modelPattern().MatchString(name):
		return "", errors.New(
			"that is not a model's name; give an alias such as opus, sonnet or haiku, a full id, or default",
		)
	case !strings.ContainsAny(name, "/:"): // Only a cloud provider's id has these, and its case matters.
		return strings.ToLower(name), nil
	default:
		return name, nil
	}
}

// modelToSwitchTo is modelName for a name that must be given.
func modelToSwitchTo(typed string) (string, error) {
	if strings.TrimSpace(typed) == "" {
		return "", errors.New("give the model, such as opus, sonnet, a full id, or default")
	}
	return modelName(typed)
}

// A modelRecord is the content of the file in which SwitchModel keeps its choice.
type modelRecord struct {
	Version int    `json:"v"`
	Model   string `json:"model"`
}

func (s *Service) modelFile() string { return filepath.Join(s.policy.Home, "relay", "model.json") }

// chosenModel returns the model that SwitchModel has set, or "" if there is none.
func (s *Service) chosenModel() (string, error) {
	var record modelRecord
	data, err := os.ReadFile(s.modelFile())
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	lenient := json.JoinOptions(
		json.MatchCaseInsensitiveNames(true), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true),
	)
	if err != nil || json.Unmarshal(data, &record, lenient) != nil || record.Version != 1 {
		return "", fmt.Errorf("%s is damaged, or from a later Drawbridge; switch_model writes it anew", s.modelFile())
	}
	return record.Model, nil
}

// SwitchModel sets the model of later jobs that name none, and returns what to tell the model that asked.
func (s *Service) SwitchModel(ctx context.Context, typed string) (string, error) {
	model, err := modelToSwitchTo(typed)
	if err != nil {
		return "", err
	}
	data, _ := json.Marshal(modelRecord{Version: 1, Model: model}) // It is plain data.
	if err := statefile.Replace(s.modelFile(), data); err != nil {
		return "", err
	}
	audit.Note(ctx, "model", redact.String(model))
	return fmt.Sprintf("Later relayed jobs use %s. This chat's own model cannot be set from outside: "+
		"the person changes it in the model menu beside Desktop's message box.",
		cmp.Or(model, "Claude Code's default model")), nil
}
