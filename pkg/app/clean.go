package app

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

// homeName is the home folder as a whole path or the start of one, with either slash.
var homeName = sync.OnceValues(func() (string, *regexp.Regexp) {
	home, _ := os.UserHomeDir()
	if filepath.Dir(home) == home || home == "" {
		return "", nil
	}
	spelt := strings.ReplaceAll(regexp.QuoteMeta(filepath.ToSlash(home)), "/", `(?:/|\\{1,2})`)
	return filepath.Base(home), regexp.MustCompile(`(^|[^\w.-])` + spelt + `($|[^\w.-])`)
})

func cleanText(words string) string {
	if name, home := homeName(); home != nil && strings.Contains(words, name) {
		words = home.ReplaceAllString(words, "${1}~${2}")
	}
	return redact.String(words)
}

// clean gives a record as it may be shown.
func clean(record any, err error) (any, error) {
	if err != nil {
		return nil, cleanError(err)
	}
	var decoded any
	encoded, err := json.Marshal(record, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if err == nil {
		err = json.Unmarshal(encoded, &decoded, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	}
	return redact.Value(decoded, cleanText), err
}

// rounded is for our own figures, and not for an app's data.
func rounded(value any) any {
	switch value := value.(type) {
	case float64:
		return math.Round(value*100) / 100
	case []any:
		for i, item := range value {
			value[i] = rounded(item)
		}
	case map[string]any:
		for key, item := range value {
			value[key] = rounded(item)
		}
	}
	return value
}

func cleanError(err error) error {
	own, isOwn := errors.AsType[*cdp.Error](err)
	switch {
	case err == nil, isRefusal(err), errors.Is(err, context.Canceled):
		return err
	case isOwn && own.Code == cdp.Refused:
		return policy.Refuse("%s", cleanText(own.Message))
	case errors.Is(err, cdp.ErrClosed):
		return errors.New(
			"the app or browser went away during the call, which was not made again; see what it did before you repeat it",
		)
	}
	return errors.New(cleanText(err.Error()))
}
