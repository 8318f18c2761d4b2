package app

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/chromedp"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
)

// A card is the file in which a running app says how to reach it. It is in the state folder, where no tool can read or
// forge one.
type card struct {
	Version int    `json:"v"`
	Name    string `json:"name"`
	Address string `json:"address"`
	Token   string `json:"token"`

	path    string
	written time.Time
}

// cardsIn returns the cards in a state folder, newest first.
func cardsIn(home string) (cards []card) {
	folder := filepath.Join(home, "apps")
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil || filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		c := card{path: filepath.Join(folder, entry.Name()), written: info.ModTime()}
		data, _ := os.ReadFile(c.path)
		if json.Unmarshal(data, &c) == nil && c.Version == 1 {
			cards = append(cards, c)
		}
	}
	slices.SortFunc(cards, func(a, b card) int { return b.written.Compare(a.written) })
	return cards
}

// dial connects to the card's app. If that app was killed, it removes the card and the socket.
func (c card) dial(ctx context.Context) (io.ReadWriteCloser, error) {
	stream, err := dialLocal(ctx, c.Address)
	if isAbandoned(err) && time.Since(c.written) > time.Second {
		_ = os.Remove(c.path)
		_ = os.Remove(filepath.Join(filepath.Dir(c.path), filepath.Base(c.Address)))
	}
	return stream, err
}

// dialApp connects to the newest running app of a name, or with an empty name to the one app that runs.
func dialApp(ctx context.Context, home, name string) (chromedp.Transport, error) {
	var found *lineTransport
	var running []string
	for _, c := range cardsIn(home) {
		stream, err := c.dial(ctx)
		if err != nil {
			continue
		}
		if !slices.Contains(running, c.Name) {
			running = append(running, c.Name)
		}
		isWanted := name == "" || strings.EqualFold(c.Name, name)
		if found != nil || !isWanted {
			stream.Close()
			continue
		}
		found = &lineTransport{stream: stream, reader: bufio.NewReaderSize(stream, 64<<10), token: c.Token}
	}
	pruneLeftovers(home)
	names := strings.Join(running, ", ")
	switch {
	case name == "" && len(running) > 1:
		found.Close()
		return nil, fmt.Errorf("several apps run (%s); the person names one with --app in this bridge's entry", names)
	case found != nil:
		_, _ = io.WriteString(found.stream, found.token+"\n") // A failure shows in the first call.
		return found, nil
	case running != nil:
		return nil, fmt.Errorf("no app named %q is running; these are: %s", name, names)
	}
	return nil, errors.New("no app is running that has called setupMcpBridge; it is attached to as soon as it " +
		"starts. For an unchanged app or a browser, the person gives this bridge --inspect URL or --cdp URL")
}

// pruneLeftovers removes the sockets that no card names, as when a killed app's card was replaced by that of a later
// process with the same number.
func pruneLeftovers(home string) {
	for _, socket := range statefile.Older(filepath.Join(home, "apps"), "*.sock", statefile.Day) {
		isNamed := func(c card) bool { return filepath.Base(c.Address) == filepath.Base(socket) }
		if !slices.ContainsFunc(cardsIn(home), isNamed) {
			_ = os.Remove(socket)
		}
	}
}

// A lineTransport carries one JSON message on each line of an app's socket.
type lineTransport struct {
	stream io.ReadWriteCloser
	reader *bufio.Reader
	token  string
}

func (l *lineTransport) Read(_ context.Context, message *cdproto.Message) error {
	line, err := l.reader.ReadBytes('\n')
	if err != nil {
		return err
	}
	return decode(line, message)
}

// decode parses one message of the agent's, whose strings may hold invalid UTF-8.
func decode(line []byte, message *cdproto.Message) error {
	return json.Unmarshal(line, message, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

func (l *lineTransport) Write(_ context.Context, message *cdproto.Message) error {
	line, err := json.Marshal(message)
	if err == nil {
		_, err = l.stream.Write(append(line, '\n'))
	}
	return err
}

func (l *lineTransport) Close() error { return l.stream.Close() }
