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
	maxCalls      = 500
	confirmAlways = "Allow it from now on? Enter confirms; any other key does not."
)

// A screen is the Bubble Tea model of the full-screen monitor. It keeps the person's choice by id, so that nothing
// which arrives can move another request under their finger.
type screen struct {
	state
	calls         []trace.Call // newest first
	width, height int
	// chosen is a call's or a request's id. With none, the newest call is shown.
	chosen string
	scroll int    // how many lines of the detail are scrolled past
	status string // a message in place of the list of keys
	answer func(approval.Record, approval.Answer) error
}

// Show takes over the terminal until the person quits.
func (s Source) Show(ctx context.Context, calls <-chan trace.Call) error {
	answer := func(r approval.Record, a approval.Answer) error { return s.Approvals.Answer(ctx, r, a, "monitor") }
	program := tea.NewProgram(&screen{answer: answer}, tea.WithContext(ctx))
	go func() {
		for ctx.Err() == nil {
			program.Send(s.readState(ctx))
			time.Sleep(refreshInterval)
		}
	}()
	go func() {
		for call := range calls {
			program.Send(batchWith(call, calls))
		}
	}()
	if _, err := program.Run(); ctx.Err() == nil && !errors.Is(err, tea.ErrInterrupted) {
		return err
	}
	return nil
}

// batchWith returns a call with those that follow within a moment, so that a burst of calls costs one drawing and holds
// up no bridge.
func batchWith(first trace.Call, calls <-chan trace.Call) []trace.Call {
	batch := []trace.Call{first}
	due := time.After(30 * time.Millisecond)
	for {
		select {
		case call := <-calls:
			batch = append(batch, call)
		case <-due:
			return batch
		}
	}
}

func (*screen) Init() tea.Cmd { return nil }

// Update takes a new size, a new state, a batch of calls or a key.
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
		s.choose("")
	}
	return s, nil
}

// choose selects a call or a request by its id, or with "" none, and scrolls to the top of its detail.
func (s *screen) choose(id string) {
	s.chosen = id
	s.scroll = 0
}

// add puts a new call at the top, or updates one that has ended. It drops the oldest call that is not the chosen one.
func (s *screen) add(call trace.Call) {
	if i := slices.IndexFunc(s.calls, func(c trace.Call) bool { return c.ID == call.ID }); i >= 0 {
		s.calls[i] = call
		return
	}
	if last := len(s.calls) - 1; last >= maxCalls {
		if s.calls[last].ID == s.chosen {
			last--
		}
		s.calls = slices.Delete(s.calls, last, last+1)
	}
	s.calls = slices.Insert(s.calls, 0, call)
}

// ids returns the ids of the requests and the calls, in the order of the screen.
func (s *screen) ids() (all []string) {
	for _, r := range s.waiting {
		all = append(all, r.ID)
	}
	for _, c := range s.calls {
		all = append(all, c.ID)
	}
	return all
}

// request returns the chosen request, or nil if none is chosen.
func (s *screen) request() *approval.Record {
	if i := slices.IndexFunc(s.waiting, func(r approval.Record) bool { return r.ID == s.chosen }); i >= 0 {
		return &s.waiting[i]
	}
	return nil
}

// press handles a key.
func (s *screen) press(key string) tea.Cmd {
	isConfirming := s.status == confirmAlways
	s.status = ""
	page := max(s.detailHeight()-1, 1)
	if isConfirming && key != "enter" {
		return nil
	}
	switch key {
	case "q", "ctrl+c":
		return tea.Quit
	case "up": // No letter chooses, so that a word typed in the wrong window answers nothing.
		s.move(-1)
	case "down":
		s.move(1)
	case "esc":
		s.choose("")
	case "pgdown", "space":
		s.scroll = max(min(s.scroll+page, len(s.detail())-s.detailHeight()), 0)
	case "pgup", "b":
		s.scroll = max(s.scroll-page, 0)
	case "y":
		s.decide(approval.Once)
	case "a":
		if r := s.request(); r != nil && r.OffersAlways() {
			s.status = confirmAlways
		}
	case "enter":
		if isConfirming {
			s.decide(approval.Always)
		}
	case "n":
		s.decide(approval.Denied)
	}
	return nil
}

// move moves the choice up or down the screen.
func (s *screen) move(by int) {
	if ids := s.ids(); len(ids) > 0 {
		next := slices.Index(ids, s.chosen) + by
		s.choose(ids[min(max(next, 0), len(ids)-1)])
	}
}

// decide answers the chosen request. It approves only once the person has scrolled to the end of it.
func (s *screen) decide(answer approval.Answer) {
	r := s.request()
	switch {
	case r == nil:
		s.status = "Choose a request first, with the arrow keys."
	case answer != approval.Denied && s.scroll+s.detailHeight() < len(s.detail()):
		s.status = "Read all of the request first; space shows more."
	default:
		if err := s.answer(*r, answer); err != nil {
			s.status = oneLine(err.Error())
			return
		}
		s.status = "Approved. The model can now make the same call again."
		if answer == approval.Denied {
			s.status = "Denied."
		}
		s.waiting = slices.DeleteFunc(s.waiting, func(r approval.Record) bool { return r.ID == s.chosen })
		s.choose("")
	}
}
