package app

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/app/guard"
	"github.com/drawbridge-mcp/drawbridge/pkg/app/tab"
)

// requests returns the requests of one window that a filter picks, as Events returns events.
func (s *Service) requests(ctx context.Context, f EventFilter) (any, error) {
	return inWindow(ctx, s, Choice{ID: f.Window}, func(w *window) (any, error) {
		requests := w.page.Requests()
		last := f.after()
		if len(requests) > 0 {
			last = max(last, requests[len(requests)-1].Seq)
		}
		list := f.pick(requests, last)
		if len(requests) == 0 {
			list.Note = "Requests are listed from when the bridge attached, or the window last navigated."
		}
		return guard.MaskRecord(list, nil)
	})
}

// An exchange is the reply of Request.
type exchange struct {
	Summary  string  `json:"summary"`
	Request  message `json:"request"`
	Response message `json:"response"`
}

// A message is a request or a response, masked.
type message struct {
	Headers any    `json:"headers,omitempty"`
	Body    any    `json:"body,omitempty"`
	Missing string `json:"bodyMissing,omitempty"`
}

// Request returns the headers and bodies of a listed request, masked. With no window id, it finds the request's window.
func (s *Service) Request(ctx context.Context, windowID int, number int64) (any, error) {
	return inWindow(ctx, s, Choice{ID: windowID, Request: number}, func(w *window) (any, error) {
		found, err := w.page.Exchange(ctx, number)
		return exchange{
			Summary:  guard.MaskText(found.Summary),
			Request:  maskMessage(found.Sent, maxContent/3),
			Response: maskMessage(found.Received, 2*maxContent/3),
		}, err
	})
}

// maskMessage masks a message, and cuts its body to a size in bytes.
func maskMessage(m tab.Message, maxBody int) message {
	return message{
		Headers: guard.MaskHeaders(m.Headers),
		Body:    guard.MaskBody(m.Headers["content-type"], m.Body, maxBody),
		Missing: m.Missing,
	}
}
