package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/app/tab"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// An Act is one thing that a person could do in a window.
type Act struct {
	Choice
	Action, Key, URL string
	Text             *string
	Accept           *bool
}

// destination takes an address as people type it, or the path of a file.
func (a *attachment) destination(typed string) (string, error) {
	switch typed = strings.TrimSpace(typed); {
	case filepath.IsAbs(typed), strings.HasPrefix(typed, "~"), strings.HasPrefix(typed, "."):
		place, err := a.policy.Resolve(typed, policy.Read)
		return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(place.Path), "/")}).String(), err
	case bareHost().MatchString(typed):
		typed = map[bool]string{true: "http://", false: "https://"}[policy.IsLoopback(bareHost().FindStringSubmatch(typed)[1])] + typed
	}
	// A browser would read these otherwise than they are checked here.
	if strings.ContainsAny(typed, "\\\t\r\n") {
		return "", errors.New("an address may hold no backslash, tab or line break")
	} else if err := a.mayOpen(typed); err != nil {
		return "", policy.Refuse("that address is off limits: %v", err)
	}
	return typed, nil
}

var bareHost = lazy.Regexp(`^(localhost|[\w-]+(?:\.[\w-]+)+)(?::\d+)?(?:[/?#]|$)`)

func (a *attachment) act(ctx context.Context, p *tab.Page, act Act) error {
	needs := func(what string) error { return fmt.Errorf("the action %s needs %s", act.Action, what) }
	words := *cmp.Or(act.Text, new(""))
	switch act.Action {
	case "press":
		if act.Key == "" {
			return needs("key")
		}
		return p.Press(ctx, act.Ref, act.Key)
	case "navigate":
		if act.URL == "" {
			return needs("url")
		}
		address, err := a.destination(act.URL)
		if err != nil {
			return err
		}
		return p.Navigate(ctx, address)
	case "dialog":
		if act.Accept == nil {
			return needs("accept")
		}
		return p.Answer(ctx, *act.Accept, words)
	}
	switch {
	case act.Ref == "":
		return needs("ref, from app_snapshot")
	case act.Action == "click":
		return p.Click(ctx, act.Ref)
	case act.Action == "hover":
		_, err := p.Hover(ctx, act.Ref)
		return err
	case act.Text == nil:
		return needs("text")
	}
	return p.Type(ctx, act.Ref, words)
}

// Interact acts, waits a moment, and says what came of it.
func (s *Service) Interact(ctx context.Context, act Act) (string, error) {
	a, err := s.attached(ctx)
	if err != nil {
		return "", err
	}
	w, err := a.pick(ctx, act.Choice)
	if err == nil && (!w.isBlank() || act.Action != "navigate") {
		err = a.check(ctx, w)
	}
	if err == nil && act.Action != "dialog" {
		err = w.page.Obstacle()
	}
	if err != nil {
		return "", cleanError(err)
	}
	began, seq := time.Now(), s.log.Last()
	err = a.act(ctx, w.page, act)
	// A click that opens a dialog, or closes its window, has done its work.
	if _, isDialog := errors.AsType[*tab.Dialog](err); err != nil && !isDialog && !errors.Is(err, tab.ErrClosed) {
		return "", cleanError(err)
	}
	return cleanText(a.aftermath(ctx, w, w.page.Settle(ctx, began), seq)), nil
}

func (a *attachment) aftermath(ctx context.Context, w *window, unfinished []string, seq int64) string {
	const few = 5
	said := []string{fmt.Sprintf("Done in window %d.", w.ID)}
	if refusal := a.check(ctx, w); isRefusal(refusal) {
		return said[0] + " Now " + refusal.Error()
	} else if obstacle := w.page.Obstacle(); obstacle != nil {
		said = append(said, "Now "+obstacle.Error())
	}
	if before, _, _ := strings.Cut(w.URL, "#"); w.page.Address() != before {
		said = append(said, "It is now at "+reply.Clip(w.page.Address(), 400))
	}
	if unfinished != nil {
		said = append(said, "Still under way: "+reply.Clip(strings.Join(unfinished, ", "), 500))
	}
	events, _ := a.log.After(seq)
	events = slices.DeleteFunc(events, func(e tab.Event) bool { return !e.IsTrouble() })
	for _, e := range events[:min(len(events), few)] {
		said = append(said, e.Kind+": "+reply.Clip(e.Text, 500))
	}
	if len(events) > few {
		said = append(said, fmt.Sprintf("[%d more; app_get_events with after %d has all]", len(events)-few, seq))
	}
	return strings.Join(said, "\n")
}
