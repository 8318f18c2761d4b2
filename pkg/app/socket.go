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

// A card is what a running app leaves in the state folder, where no tool can read or forge one.
type card struct {
	Version int    `json:"v"`
	Name    string `json:"name"`
	Address string `json:"address"`
	Token   string `json:"token"`

	path    string
	written time.Time
}

// cardsIn gives the newest first.
func cardsIn(home string) (cards []card) {
	entries, _ := os.ReadDir(filepath.Join(home, "apps"))
	for _, entry := range entries {
		c := card{path: filepath.Join(home, "apps", entry.Name())}
		if info, err := entry.Info(); err == nil && filepath.Ext(c.path) == ".json" {
			data, _ := os.ReadFile(c.path)
			if c.written = info.ModTime(); json.Unmarshal(data, &c) == nil && c.Version == 1 {
				cards = append(cards, c)
			}
		}
	}
	slices.SortFunc(cards, func(a, b card) int { return b.written.Compare(a.written) })
	return cards
}

// dialApp takes no name for the one app that runs.
func dialApp(ctx context.Context, home, name string) (chromedp.Transport, error) {
	var found *lines
	var running []string
	for _, c := range cardsIn(home) {
		stream, err := dialLocal(ctx, c.Address)
		if err != nil {
			if isAbandoned(err) && time.Since(c.written) > time.Second { // its app was killed
				_ = os.Remove(c.path)
				_ = os.Remove(filepath.Join(home, "apps", filepath.Base(c.Address)))
			}
			continue
		}
		if !slices.Contains(running, c.Name) {
			running = append(running, c.Name)
		}
		if found != nil || name != "" && !strings.EqualFold(c.Name, name) {
			stream.Close()
			continue
		}
		found = &lines{stream, bufio.NewReaderSize(stream, 64<<10), c.Token}
	}
	pruneLeftovers(home)
	switch {
	case name == "" && len(running) > 1:
		found.Close()
		return nil, fmt.Errorf(
			"several apps run (%s); the person names one with --app in this bridge's entry",
			strings.Join(running, ", "),
		)
	case found != nil:
		_, _ = io.WriteString(found.stream, found.token+"\n") // a failure shows in the first call
		return found, nil
	case running != nil:
		return nil, fmt.Errorf("no app named %q is running; these are: %s", name, strings.Join(running, ", "))
	}
	return nil, errors.New(
		"no app is running that has called setupMcpBridge; it is attached to as soon as it starts. For an unchanged app or a browser, the person gives this bridge --inspect URL or --cdp URL",
	)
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

// lines carries a message a line.
type lines struct {
	stream io.ReadWriteCloser
	reader *bufio.Reader
	token  string
}

func (l *lines) Read(_ context.Context, message *cdproto.Message) error {
	line, err := l.reader.ReadBytes('\n')
	if err != nil {
		return err
	}
	return decode(line, message)
}

func decode(line []byte, message *cdproto.Message) error {
	return json.Unmarshal(line, message, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

func (l *lines) Write(_ context.Context, message *cdproto.Message) error {
	line, err := json.Marshal(message)
	if err == nil {
		_, err = l.stream.Write(append(line, '\n'))
	}
	return err
}

func (l *lines) Close() error { return l.stream.Close() }
