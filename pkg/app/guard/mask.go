package guard

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/drawbridge-mcp/drawbridge/pkg/app/cdp"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
)

// homePattern returns the last name in the home folder's path, and a pattern that matches that path, with either
// slash, alone or at the start of a longer one. The pattern is nil if there is no home folder to hide.
var homePattern = sync.OnceValues(func() (string, *regexp.Regexp) {
	home, _ := os.UserHomeDir()
	if filepath.Dir(home) == home || home == "" {
		return "", nil
	}
	spelt := strings.ReplaceAll(regexp.QuoteMeta(filepath.ToSlash(home)), "/", `(?:/|\\{1,2})`)
	return filepath.Base(home), regexp.MustCompile(`(^|[^\w.-])` + spelt + `($|[^\w.-])`)
})

// MaskText returns a text with its secrets masked and the home folder shown as ~.
func MaskText(text string) string {
	if name, home := homePattern(); home != nil && strings.Contains(text, name) {
		text = home.ReplaceAllString(text, "${1}~${2}")
	}
	return redact.String(text)
}

// MaskRecord returns a record as plain JSON values with every string and secret field masked. If err is not nil, it
// returns only that, masked.
func MaskRecord(record any, err error) (any, error) {
	if err != nil {
		return nil, MaskError(err)
	}
	var decoded any
	encoded, err := json.Marshal(record, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if err == nil {
		err = json.Unmarshal(encoded, &decoded, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	}
	return redact.Value(decoded, MaskText), err
}

// Round rounds every number in a result of MaskRecord to two places. It is for measurements, never for an app's data.
func Round(value any) any {
	switch value := value.(type) {
	case float64:
		return math.Round(value*100) / 100
	case []any:
		for i, item := range value {
			value[i] = Round(item)
		}
	case map[string]any:
		for key, item := range value {
			value[key] = Round(item)
		}
	}
	return value
}

// MaskError returns an error that may be shown. A refusal by an app's own guards becomes a policy.Refusal.
func MaskError(err error) error {
	answer, isAnswer := errors.AsType[*cdp.Error](err)
	switch {
	case err == nil, IsRefusal(err), errors.Is(err, context.Canceled):
		return err
	case isAnswer && answer.Code == cdp.Refused:
		return policy.Refuse("%s", MaskText(answer.Message))
	case errors.Is(err, cdp.ErrClosed):
		return errors.New("the app or browser went away during the call, which was not made again; " +
			"see what it did before you repeat it")
	}
	return errors.New(MaskText(err.Error()))
}
