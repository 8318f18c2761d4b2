package app

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/app/guard"
	"github.com/drawbridge-mcp/drawbridge/pkg/app/tab"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// An Act is one thing that a person could do in a window.
type Act struct {
	Choice
	// Action names it, such as click or type. Each action uses some of the other fields.
	Action   string
	Key, URL string
	Text     *string
	Accept   *bool
	// Labels are the options to select, and Paths the files to upload.
	Labels, Paths []string
	// To is the reference of the element on which a drag ends.
	To string
	// Right and Down are the pixels to scroll by.
	Right, Down int
}

// lacks returns the argument that the act's action needs and has not been given, or "" if it has all.
func (act Act) lacks() string {
	isAboutElement := !slices.Contains([]string{"press", "navigate", "dialog", "scroll", "upload"}, act.Action)
	switch {
	case isAboutElement && act.Ref == "":
		return "ref, from app_snapshot"
	case act.Action == "type" && act.Text == nil:
		return "text"
	case act.Action == "select" && act.Labels == nil:
		return "labels"
	case act.Action == "press" && act.Key == "":
		return "key"
	case act.Action == "drag" && act.To == "":
		return "to"
	case act.Action == "scroll" && act.Ref == "" && act.Right == 0 && act.Down == 0:
		return "ref, deltaX or deltaY"
	case act.Action == "upload" && len(act.Paths) == 0:
		return "paths"
	case act.Action == "navigate" && act.URL == "":
		return "url"
	case act.Action == "dialog" && act.Accept == nil:
		return "accept"
	}
	return ""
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

// perform does an act that lacks nothing. The files are those at its paths.
func (a *attachment) perform(ctx context.Context, p *tab.Page, act Act, files []tab.File) (tab.Outcome, error) {
	var text string
	if act.Text != nil {
		text = *act.Text
	}
	return p.Perform(ctx, func(action *tab.Action) error {
		switch act.Action {
		case "click":
			return action.Click(ctx, act.Ref, 1, act.Key)
		case "double_click":
			return action.Click(ctx, act.Ref, 2, act.Key)
		case "hover":
			return action.Hover(ctx, act.Ref)
		case "drag":
			return action.Drag(ctx, act.Ref, act.To)
		case "scroll":
			return action.Scroll(ctx, act.Ref, act.Right, act.Down)
		case "type":
			return action.Type(ctx, act.Ref, text)
		case "select":
			return action.Select(ctx, act.Ref, act.Labels)
		case "press":
			return action.Press(ctx, act.Ref, act.Key)
		case "upload":
			return action.Upload(ctx, act.Ref, files)
		case "dialog":
			return action.Answer(ctx, *act.Accept, text)
		case "navigate":
			address, err := a.destination(act.URL)
			if err != nil {
				return err
			}
			return p.Navigate(ctx, address)
		}
		return fmt.Errorf("there is no action %q", act.Action)
	})
}

// Interact performs an act in a window, checks that it has had its effect, and returns a description of what followed.
func (s *Service) Interact(ctx context.Context, act Act) (string, error) {
	files, err := readUploads(s.policy, act.Paths)
	if err != nil {
		return "", err
	}
	if lacking := act.lacks(); lacking != "" {
		return "", fmt.Errorf("the action %s needs %s", act.Action, lacking)
	}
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
	before := s.mark()
	outcome, err := a.perform(ctx, w.page, act, files)
	if err != nil {
		return "", guard.MaskError(err)
	}
	return guard.MaskText(a.describeEffects(ctx, w, outcome, before)), nil
}
