package skills

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// A skill is applied unasked only if its score is so many times the next one's. These are the least leads with which
// fewer than 5% of the requests in bench/testdata/requests-tuning.txt get a wrong skill.
const minLeadByWords, minLeadWithMeaning = 1.2, 1.5

// Match applies the skill that best fits a request, or names a few if none of them is clearly the best. On a guess it
// runs no code, asks for no approval, and gives no text of a project that the request may not be about.
func (l *Library) Match(ctx context.Context, request string) (string, error) {
	const maxNamed = 3
	ranked, note, err := l.rank(request, maxNamed+1)
	if err != nil {
		return "", err
	}
	ranked = slices.DeleteFunc(ranked, func(m *match) bool { return m.onlyByName })
	answer, err := l.applyBest(ctx, ranked[:min(len(ranked), maxNamed)])
	if note != "" {
		answer += "\n[" + note + "]"
	}
	return answer, err
}

func (l *Library) applyBest(ctx context.Context, ranked []*match) (string, error) {
	if len(ranked) == 0 || !ranked[0].fits {
		return "No skill fits this request; go on without one.", nil
	}
	best, lead := ranked[0], float32(minLeadByWords)
	if best.hasMeaning {
		lead = minLeadWithMeaning
	}
	var rivals []string
	for _, m := range ranked {
		if lead*m.score > best.score {
			rivals = append(rivals, m.Name+": "+m.listed().Description)
		}
	}
	switch {
	case len(rivals) > 1:
		return "No skill is clearly the best. If one of these fits, call apply_skill with its name.\n" +
			strings.Join(rivals, "\n"), nil
	case best.Trust == Project:
		return fmt.Sprintf("The skill %s fits, if the work is in its project: %s\nCall apply_skill with its name.",
			best.Name, reply.OneLine(l.policy.Shown(best.Folder))), nil
	case best.Manifest != nil || best.awaitsApproval():
		return fmt.Sprintf("The skill %s (%s) fits: %s\nCall apply_skill with its name, and any args.", best.Name,
			best.Trust, best.listed().Description), nil
	}
	return l.Apply(ctx, best.Name, "", nil)
}
