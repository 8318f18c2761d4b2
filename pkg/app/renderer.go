package app

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/app/electron"
	"github.com/drawbridge-mcp/drawbridge/pkg/app/tab"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/picture"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
)

// room is how many bytes of a reply a list may take.
const room = 30_000

// Snapshot gives a window's accessibility tree, from a line on.
func (s *Service) Snapshot(ctx context.Context, windowID, offset int) (string, error) {
	return inWindow(ctx, s, Choice{ID: windowID}, func(_ *attachment, w *window) (string, error) {
		lines, err := w.page.Snapshot(ctx, offset > 0)
		var shown strings.Builder
		fmt.Fprintf(&shown, "Window %d: %q at %s\n", w.ID, reply.Clip(w.Title, 150), reply.Clip(w.URL, 400))
		for i := offset; i < len(lines); i++ {
			if shown.Len() > room {
				fmt.Fprintf(&shown, "[%d more lines; go on with offset %d]", len(lines)-i, i)
				break
			}
			shown.WriteString(maskField(lines[i]) + "\n")
		}
		return cleanText(shown.String()), err
	})
}

var filledField = lazy.Regexp(`^\s*\w+ "(.*?)[:\s*]*" = (".*")`)

// maskField hides the value of a field whose label names a secret.
func maskField(line string) string {
	if !strings.Contains(line, `" = "`) {
		return line
	}
	found := filledField().FindStringSubmatch(line)
	if found == nil {
		return line
	}
	label, quoted := strings.ReplaceAll(found[1], " ", "_"), found[2]
	if !redact.IsSecret(label, strings.Trim(quoted, `"`)) {
		return line
	}
	return strings.Replace(line, " = "+quoted, " = "+redact.Mask, 1)
}

// Screenshot takes a window, or a part of it.
func (s *Service) Screenshot(ctx context.Context, windowID int, part *tab.Rect) (picture.Picture, error) {
	return inWindow(ctx, s, Choice{ID: windowID}, func(_ *attachment, w *window) (picture.Picture, error) {
		shot, err := w.page.Screenshot(ctx, part)
		shot.Description = fmt.Sprintf("Window %d: %s", w.ID, shot.Description)
		return shot, err
	})
}

// Evaluate runs an expression in a window.
func (s *Service) Evaluate(ctx context.Context, windowID int, expression string, limit time.Duration) (any, error) {
	return inWindow(ctx, s, Choice{ID: windowID}, func(_ *attachment, w *window) (any, error) {
		value, err := w.page.Evaluate(
			ctx,
			expression,
			electron.Module("describe.js")+".describe",
			cmp.Or(limit, usualLimit),
		)
		if value.Type == gjson.String { // which describe has not seen, unless an object made it
			kept := reply.Prefix(value.Str, room)
			for reply.JSONSize(kept) > room+room/10 {
				kept = reply.Prefix(kept, len(kept)/2)
			}
			if cut := utf8.RuneCountInString(value.Str[len(kept):]); cut > 100 {
				value.Str = fmt.Sprintf("%s[cut: %d more characters]", kept, cut)
			}
			return clean(map[string]string{"result": value.Str}, err)
		}
		return clean(outcome{Result: jsontext.Value(value.Raw)}, err)
	})
}
