package undo

import (
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/policy/approval"
)

// A concern is something about an undo to which the person must agree.
type concern struct {
	// reason is a sentence, and subject shows the files that it is about.
	reason, subject string
}

// A needsApprovalError stops the undo of a change until the person has agreed to some concerns.
type needsApprovalError struct {
	changeID string
	concerns []concern
}

func (e *needsApprovalError) Error() string { return e.request().Question }

// request returns the one question that covers all the concerns.
func (e *needsApprovalError) request() approval.Request {
	question := "Undo change " + e.changeID + "?"
	var subjects []string
	for _, c := range e.concerns {
		if !strings.Contains(question, c.reason) {
			question += " " + c.reason
		}
		subjects = append(subjects, c.subject)
	}
	return approval.Request{Kind: "change", Question: question, Subject: strings.Join(subjects, "\n\n")}
}

// needs returns a *needsApprovalError for a concern about a change, or nil if the person has agreed to it.
func (how undoOptions) needs(e Entry, reason, subject string) error {
	c := concern{reason: reason, subject: subject}
	if slices.Contains(how.agreed, c) {
		return nil
	}
	return &needsApprovalError{changeID: e.ID, concerns: []concern{c}}
}
