package app

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/app/guard"
	"github.com/drawbridge-mcp/drawbridge/pkg/app/tab"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// An Act is one thing that a person could do in a window.
type Act struct {
	Choice
	// Action is click, type, press, hover, navigate or dialog. Each uses some of the other fields.
	Action   string
	Key, URL string
	Text     *string
	Accept   *bool
}

// destination returns the URL for an address as people type it, or for a file's path, if a window may be taken there.
func (a *attachment) destination(typed string) (string, error) {
	typed = strings.TrimSpace(typed)
	if filepath.IsAbs(typed) || strings.HasPrefix(typed, "~") || strings.HasPrefix(typed, ".") {
		place, err := a.policy.Resolve(typed, policy.Read)
		file := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(place.Path), "/")}
		return file.String(), err
	}
	address := withScheme(typed)
	// A browser would read these characters otherwise than they are checked here.
	if strings.ContainsAny(address, "\\\t\r\n") {
		return "", errors.New("an address may hold no backslash, tab or line break")
	}
	if err := a.guard.CheckOpen(address); err != nil {
		return "", policy.Refuse("that address is off limits: %v", err)
	}
	return address, nil
}

// withScheme adds a scheme to an address that starts with its host: http for this machine, and https for others.
func withScheme(address string) string {
	found := bareHost().FindStringSubmatch(address)
	switch {
	case found == nil:
		return address
	case policy.IsLoopback(found[1]):
		return "http://" + address
	}
	return "https://" + address
}

// bareHost matches an address that has no scheme, and captures its host.
var bareHost = lazy.Regexp(`^(localhost|[\w-]+(?:\.[\w-]+)+)(?::\d+)?(?:[/?#]|$)`)

// act checks that an act has the fields that its action needs, and performs it.
func (a *attachment) act(ctx context.Context, p *tab.Page, act Act) error {
	needs := func(what string) error { return fmt.Errorf("the action %s needs %s", act.Action, what) }
	var text string
	if act.Text != nil {
		text = *act.Text
	}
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
		return p.Answer(ctx, *act.Accept, text)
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
	return p.Type(ctx, act.Ref, text)
}

// Interact performs an act in a window, waits a moment, and returns a description of what followed.
func (s *Service) Interact(ctx context.Context, act Act) (string, error) {
	a, err := s.attached(ctx)
	if err != nil {
		return "", err
	}
	w, err := a.pickWindow(ctx, act.Choice)
	if err == nil && (!w.isBlank() || act.Action != "navigate") {
		err = a.guard.CheckPage(ctx, w.page)
	}
	if err == nil && act.Action != "dialog" {
		err = w.page.Obstacle()
	}
	if err != nil {
		return "", guard.MaskError(err)
	}
	began := time.Now()
	seq := s.log.Last()
	err = a.act(ctx, w.page, act)
	// A click that opens a dialog, or closes its window, has done its work.
	if _, isDialog := errors.AsType[*tab.Dialog](err); err != nil && !isDialog && !errors.Is(err, tab.ErrClosed) {
		return "", guard.MaskError(err)
	}
	unfinished := w.page.Settle(ctx, began)
	return guard.MaskText(a.describeEffects(ctx, w, unfinished, seq)), nil
}

// describeEffects says what followed an act: a dialog, a new address, the unfinished requests, and the problems that
// were logged after the event numbered seq.
func (a *attachment) describeEffects(ctx context.Context, w *window, unfinished []string, seq int64) string {
	const maxListed = 5
	done := fmt.Sprintf("Done in window %d.", w.ID)
	if err := a.guard.CheckPage(ctx, w.page); guard.IsRefusal(err) {
		return done + " Now " + err.Error()
	}
	lines := []string{done}
	if obstacle := w.page.Obstacle(); obstacle != nil {
		lines = append(lines, "Now "+obstacle.Error())
	}
	if before, _, _ := strings.Cut(w.URL, "#"); w.page.Address() != before {
		lines = append(lines, "It is now at "+reply.Clip(w.page.Address(), maxURL))
	}
	if unfinished != nil {
		lines = append(lines, "Still under way: "+reply.Clip(strings.Join(unfinished, ", "), 500))
	}
	events, _ := a.log.After(seq)
	problems := slices.DeleteFunc(events, func(e tab.Event) bool { return !e.IsProblem() })
	for _, e := range problems[:min(len(problems), maxListed)] {
		lines = append(lines, e.Kind+": "+reply.Clip(e.Text, 500))
	}
	if more := len(problems) - maxListed; more > 0 {
		lines = append(lines, fmt.Sprintf("[%d more; app_get_events with after %d has all]", more, seq))
	}
	return strings.Join(lines, "\n")
}
