package app

import (
	"cmp"
	"context"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/app/electron"
	"github.com/drawbridge-mcp/drawbridge/pkg/app/guard"
	"github.com/drawbridge-mcp/drawbridge/pkg/app/tab"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/picture"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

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
