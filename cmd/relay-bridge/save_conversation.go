package main

import (
	"context"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/relay"
)

// A message is one turn of a conversation, as a tool takes it.
type message struct {
	Role string `json:"role"`
	Text string `json:"text" audit:"digest"`
}

// conversationOf returns the conversation that a tool's arguments describe.
func conversationOf(path, title string, messages []message) relay.Conversation {
	c := relay.Conversation{Path: path, Title: title}
	for _, m := range messages {
		c.Turns = append(c.Turns, relay.Turn(m))
	}
	return c
}

func saveConversation(s *relay.Service) bridge.Tool {
	type input struct {
		Path      string    `json:"path,omitempty" help:"Ending in .md or .json"`
		Title     string    `json:"title,omitempty" audit:"digest"`
		Messages  []message `json:"messages,omitempty"`
		TriggerID string    `json:"triggerId,omitempty" help:"Alone, to carry out Claude Code's request"`
	}
	return bridge.NewTool(bridge.Spec{
		Name:        relay.SaveConversation,
		Description: "Write a conversation's messages to a path, as Markdown or JSON.",
		Effect:      bridge.Changes,
		WritesFiles: true,
	}, func(ctx context.Context, in input) (bridge.Reply, error) {
		c := conversationOf(in.Path, in.Title, in.Messages)
		return bridge.Text(relay.CallOrCarryOut(ctx, s, relay.SaveConversation, in.TriggerID, c, s.SaveConversation))
	})
}
