package scanners

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners/commands"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners/wire"
)

// searchHistory sends the finder the lines that each commit added, oldest commit first, and returns their verdicts.
func (s *scan) searchHistory(ctx context.Context, f *finder) ([]locatedVerdict, error) {
	git := AskGit(ctx, s.policy, s.tree.root)
	if git == nil {
		return nil, errors.New("git is missing, or this is not a git repository inside the allowed folders")
	}
	if git.Shallow {
		s.addGap("", "the clone is shallow, so older commits were not checked; git fetch --unshallow gets them")
	}
	w, err := s.openWorkspace(commands.GitHistory, git.Folders...)
	if err != nil {
		return nil, err
	}
	defer w.close()
	if err := w.prepare(ctx); err != nil {
		return nil, err
	}

	var verdicts []locatedVerdict
	searchHunk := func(piece wire.Piece, isWhole bool) error {
		if !s.tree.scope.Has(piece.Path) || s.policy.CheckRead(filepath.Join(s.tree.root, piece.Path)) != nil {
			return nil //nolint:nilerr // A denied file stays hidden in the history too.
		}
		text, isText := searchable(piece.Text, isWhole)
		if !isText {
			return nil
		}
		if !isWhole {
			s.addGap(piece.Path, "commit "+piece.Commit+" added more than MAX_FILE_SIZE to it")
			return nil
		}
		s.Progress("gitleaks: commit " + piece.Commit)
		piece.Text = text
		verdict := &wire.Verdict{}
		verdicts = append(verdicts, locatedVerdict{file: piece.Path, commit: piece.Commit, verdict: verdict})
		return f.ask(ctx, piece, verdict)
	}
	end, err := w.stream(ctx, commands.GitHistory, s.tree.root, func(log io.Reader) error {
		return readAdditions(log, int(s.policy.MaxFileSize), searchHunk)
	})
	if err == nil && end.code != 0 {
		err = fmt.Errorf("git failed: %s", end.lastErrorLine())
	}
	return verdicts, err
}

// readAdditions reads the output of "git log --patch --unified=0", and calls onHunk with the lines that each hunk
// adds. A hunk that adds more than limit bytes is cut short, and isWhole is then false.
func readAdditions(log io.Reader, limit int, onHunk func(piece wire.Piece, isWhole bool) error) error {
	in := bufio.NewReaderSize(log, 64<<10)
	var (
		piece      wire.Piece
		linesLeft  int  // how many added lines of the hunk are still to come
		isAddition bool // whether the current line is one of them
		midLine    bool // whether the last read ended inside a line that is longer than the buffer
	)
	for {
		chunk, err := in.ReadSlice('\n')
		startsLine := !midLine
		midLine = errors.Is(err, bufio.ErrBufferFull)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil && !midLine {
			return err
		}
		if startsLine {
			isAddition = linesLeft > 0 && chunk[0] == '+'
			if isAddition {
				chunk = chunk[1:]
			} else if linesLeft <= 0 {
				linesLeft = readLogHeader(chunk, &piece)
			}
		}
		if !isAddition {
			continue
		}
		if len(piece.Text) <= limit {
			piece.Text = append(piece.Text, chunk...)
		}
		if midLine {
			continue
		}
		linesLeft--
		if linesLeft == 0 {
			if err := onHunk(piece, len(piece.Text) <= limit); err != nil {
				return err
			}
		}
	}
}

// readLogHeader updates piece from a line of the log that starts a commit, a file or a hunk, and ignores any other
// line. For a hunk it returns the number of added lines, and otherwise 0.
func readLogHeader(line []byte, piece *wire.Piece) (addedLines int) {
	switch {
	case bytes.HasPrefix(line, []byte("commit ")):
		piece.Commit = strings.TrimSpace(string(line[len("commit "):]))
	case bytes.HasPrefix(line, []byte("+++ ")):
		name := strings.TrimRight(string(line[len("+++ "):]), "\t\n")
		if unquoted, err := strconv.Unquote(name); err == nil {
			name = unquoted
		}
		piece.Path = strings.TrimPrefix(name, "b/")
	case bytes.HasPrefix(line, []byte("@@ ")):
		_, numbers, _ := bytes.Cut(line, []byte("+"))
		piece.Text = nil
		count := 1 // git leaves out a count of one.
		_, _ = fmt.Sscanf(string(numbers), "%d,%d", &piece.FirstLine, &count)
		return count
	}
	return 0
}
