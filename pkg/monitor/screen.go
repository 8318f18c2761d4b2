package monitor

import (
	"context"
	"errors"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/drawbridge-mcp/drawbridge/pkg/monitor/trace"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
)

const (
	mostCalls     = 500
	confirmAlways = "Allow it from now on? Enter confirms; any other key does not."
)

// A screen chooses by id, so that nothing which arrives can move a request under the person's finger.
type screen struct {
	state
	calls         []trace.Call // newest first
	width, height int
	// chosen is a call's or a request's id. With none, the newest call is shown.
	chosen string
	scroll int
	status string
	answer func(approval.Record, approval.Answer) error
}

// Show takes over the terminal until the person quits.
func (s Source) Show(ctx context.Context, calls <-chan trace.Call) error {
	program := tea.NewProgram(
		&screen{
			answer: func(r approval.Record, a approval.Answer) error { return s.Approvals.Answer(ctx, r, a, "monitor") },
		},
		tea.WithContext(ctx),
	)
	go func() {
		for ; ctx.Err() == nil; time.Sleep(refreshEvery) {
			program.Send(s.look(ctx))
		}
	}()
	go func() {
		// In batches, so that a burst of calls costs one drawing and holds up no bridge.
		for call := range calls {
			batch := []trace.Call{call}
			for pause := time.After(30 * time.Millisecond); pause != nil; {
				select {
				case call := <-calls:
					batch = append(batch, call)
				case <-pause:
					pause = nil
				}
			}
			program.Send(batch)
		}
	}()
	if _, err := program.Run(); ctx.Err() == nil && !errors.Is(err, tea.ErrInterrupted) {
		return err
	}
	return nil
}

func (*screen) Init() tea.Cmd { return nil }

func (s *screen) Update(message tea.Msg) (tea.Model, tea.Cmd) {
	switch message := message.(type) {
	case tea.WindowSizeMsg:
		s.width, s.height = message.Width, message.Height
	case state:
		s.state = message
	case []trace.Call:
		for _, call := range message {
			s.add(call)
		}
	case tea.KeyPressMsg:
		return s, s.press(message.String())
	}
	if !slices.Contains(s.ids(), s.chosen) && s.chosen != "" {
		s.chosen, s.scroll = "", 0
	}
	return s, nil
}

func (s *screen) add(call trace.Call) {
	if i := slices.IndexFunc(s.calls, func(c trace.Call) bool { return c.ID == call.ID }); i >= 0 {
		s.calls[i] = call
		return
	}
	if last := len(s.calls) - 1; last >= mostCalls {
		if s.calls[last].ID == s.chosen {
			last--
		}
		s.calls = slices.Delete(s.calls, last, last+1)
	}
	s.calls = slices.Insert(s.calls, 0, call)
}

// ids are in the order of the screen.
func (s *screen) ids() (all []string) {
	for _, r := range s.waiting {
		all = append(all, r.ID)
	}
	for _, c := range s.calls {
		all = append(all, c.ID)
	}
	return all
}

func (s *screen) request() *approval.Record {
	if i := slices.IndexFunc(s.waiting, func(r approval.Record) bool { return r.ID == s.chosen }); i >= 0 {
		return &s.waiting[i]
	}
	return nil
}

func (s *screen) press(key string) tea.Cmd {
	asked := s.status
	s.status = ""
	page := max(s.detailRoom()-1, 1)
	if asked == confirmAlways && key != "enter" {
		return nil
	}
	switch key {
	case "q", "ctrl+c":
		return tea.Quit
	case "up": // no letter chooses, so that a word typed in the wrong window answers nothing
		s.move(-1)
	case "down":
		s.move(1)
	case "esc":
		s.chosen, s.scroll = "", 0
	case "pgdown", "space":
		s.scroll = max(min(s.scroll+page, len(s.detail())-s.detailRoom()), 0)
	case "pgup", "b":
		s.scroll = max(s.scroll-page, 0)
	case "y":
		s.decide(approval.Once)
	case "a":
		if r := s.request(); r != nil && r.OffersAlways() {
			s.status = confirmAlways
		}
	case "enter":
		if asked == confirmAlways {
			s.decide(approval.Always)
		}
	case "n":
		s.decide(approval.Denied)
	}
	return nil
}

func (s *screen) move(by int) {
	if ids := s.ids(); len(ids) > 0 {
		s.chosen, s.scroll = ids[min(max(slices.Index(ids, s.chosen)+by, 0), len(ids)-1)], 0
	}
}

func (s *screen) decide(answer approval.Answer) {
	r := s.request()
	switch {
	case r == nil:
		s.status = "Choose a request first, with the arrow keys."
	case answer != approval.Denied && s.scroll+s.detailRoom() < len(s.detail()):
		s.status = "Read all of the request first; space shows more."
	default:
		if err := s.answer(*r, answer); err != nil {
			s.status = flat(err.Error())
			return
		}
		s.status = map[bool]string{true: "Denied.", false: "Approved. The model can now make the same call again."}[answer == approval.Denied]
		s.waiting = slices.DeleteFunc(s.waiting, func(r approval.Record) bool { return r.ID == s.chosen })
		s.chosen, s.scroll = "", 0
	}
}
