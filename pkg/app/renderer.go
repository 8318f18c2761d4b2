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
	"github.com/drawbridge-mcp/drawbridge/pkg/app/guard"
	"github.com/drawbridge-mcp/drawbridge/pkg/app/tab"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/picture"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
)

// Snapshot returns as much of a window's accessibility tree as fits in a reply, from the line at offset on.
func (s *Service) Snapshot(ctx context.Context, windowID, offset int) (string, error) {
	return inWindow(ctx, s, Choice{ID: windowID}, func(w *window) (string, error) {
		lines, err := w.page.Snapshot(ctx, offset > 0)
		var shown strings.Builder
		fmt.Fprintf(&shown, "Window %d: %q at %s\n", w.ID, reply.Clip(w.Title, maxTitle), reply.Clip(w.URL, maxURL))
		for i := offset; i < len(lines); i++ {
			if shown.Len() > maxContent {
				fmt.Fprintf(&shown, "[%d more lines; go on with offset %d]", len(lines)-i, i)
				break
			}
			shown.WriteString(maskField(lines[i]) + "\n")
		}
		return guard.MaskText(shown.String()), err
	})
}

// filledField matches a snapshot's line for a field with a value, and captures the label and the quoted value.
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

// Screenshot returns a picture of a window, or of a part of it if part is not nil.
func (s *Service) Screenshot(ctx context.Context, windowID int, part *tab.Rect) (picture.Picture, error) {
	return inWindow(ctx, s, Choice{ID: windowID}, func(w *window) (picture.Picture, error) {
		shot, err := w.page.Screenshot(ctx, part)
		shot.Description = fmt.Sprintf("Window %d: %s", w.ID, shot.Description)
		return shot, err
	})
}

// Evaluate runs a JavaScript expression in a window, and returns its value. A timeout of zero asks for the default.
func (s *Service) Evaluate(ctx context.Context, windowID int, expression string, timeout time.Duration) (any, error) {
	return inWindow(ctx, s, Choice{ID: windowID}, func(w *window) (any, error) {
		describe := electron.Module("describe.js") + ".describe"
		value, err := w.page.Evaluate(ctx, expression, describe, cmp.Or(timeout, defaultTimeout))
		if value.Type == gjson.String { // Only objects pass through describe, which bounds them.
			return guard.MaskRecord(map[string]string{"result": cutString(value.Str)}, err)
		}
		return guard.MaskRecord(outcome{Result: jsontext.Value(value.Raw)}, err)
	})
}

// cutString shortens a string result to about maxContent bytes of JSON, as describe.js does inside objects. It leaves
// one that is only a little longer, such as one that already ends in the note of a cut.
func cutString(text string) string {
	kept := reply.Prefix(text, maxContent)
	for reply.JSONSize(kept) > maxContent+maxContent/10 {
		kept = reply.Prefix(kept, len(kept)/2)
	}
	if cut := utf8.RuneCountInString(text[len(kept):]); cut > 100 {
		return fmt.Sprintf("%s[cut: %d more characters]", kept, cut)
	}
	return text
}

// maxContent is how many bytes of a reply a list or a result may take.
const maxContent = 30_000
