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
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// askGit gives the lines of an answer about a repository, or none. These commands run nothing of the repository's.
func askGit(ctx context.Context, p *policy.Policy, root, command string) []string {
	git, err := sandbox.OwnCommand(ctx, p, commands.All()[command].Argv())
	if err != nil {
		return nil
	}
	git.Dir = root
	output, err := git.Output()
	if err != nil {
		return nil
	}
	return strings.Split(strings.TrimSpace(textfile.ToLF(string(output))), "\n")
}

// Git is what git says of the repository that a folder is in.
type Git struct {
	// Folders hold its data and its working tree.
	Folders []string
	Top     string
	Shallow bool
	Commit  string
	// Remotes gives each one's URL, which may hold a token, by its name.
	Remotes map[string]string
}

// AskGit gives nil if git is missing, or the folder is in no repository whose data the policy lets it read.
func AskGit(ctx context.Context, p *policy.Policy, root string) *Git {
	lines := askGit(ctx, p, root, commands.GitFolder)
	if len(lines) != 3 || p.CheckRead(policy.RealPath(filepath.Clean(lines[0]))) != nil {
		return nil
	}
	g := &Git{
		Top:     policy.RealPath(filepath.Clean(lines[1])),
		Shallow: lines[2] == "true",
		Commit:  strings.Join(askGit(ctx, p, root, commands.GitCommit), ""),
		Remotes: map[string]string{},
	}
	for _, folder := range []string{lines[0], lines[1], root} {
		if folder = policy.RealPath(filepath.Clean(folder)); p.CheckRead(folder) == nil {
			g.Folders = append(g.Folders, folder)
		}
	}
	for _, line := range askGit(ctx, p, root, commands.GitRemotes) {
		key, url, _ := strings.Cut(line, " ")
		g.Remotes[strings.TrimSuffix(strings.TrimPrefix(key, "remote."), ".url")] = url
	}
	return g
}

func (s *scan) inHistory(ctx context.Context, f *finder) (all []placed, err error) {
	git := AskGit(ctx, s.policy, s.tree.root)
	if git == nil {
		return nil, errors.New("git is missing, or this is not a git repository inside the allowed folders")
	}
	if git.Shallow {
		s.gap("", "the clone is shallow, so older commits were not checked; git fetch --unshallow gets them")
	}
	y, err := s.openYard(ctx, commands.GitHistory, git.Folders...)
	if err != nil {
		return nil, err
	}
	defer y.close()
	end, err := y.stream(ctx, commands.GitHistory, s.tree.root, "", func(log io.Reader) error {
		return additions(log, int(s.policy.MaxFileSize), func(piece wire.Piece, isWhole bool) error {
			if !s.tree.scope.Has(piece.Path) || s.policy.CheckRead(filepath.Join(s.tree.root, piece.Path)) != nil {
				return nil //nolint:nilerr // a denied file stays hidden in the history too
			}
			var isText bool
			if piece.Text, isText = searchable(piece.Text, isWhole); isText && !isWhole {
				s.gap(piece.Path, "commit "+piece.Commit+" added more than MAX_FILE_SIZE to it")
			}
			if !isText || !isWhole {
				return nil
			}
			s.Progress("gitleaks: commit " + piece.Commit)
			all = append(all, placed{piece.Path, piece.Commit, &wire.Verdict{}})
			return f.ask(ctx, piece, all[len(all)-1].verdict)
		})
	})
	if err == nil && end.code != 0 {
		err = fmt.Errorf("git failed: %s", end.lastWords())
	}
	return all, err
}

// additions gives the lines that each hunk of a log with no context adds, up to limit bytes.
func additions(log io.Reader, limit int, take func(piece wire.Piece, isWhole bool) error) error {
	in := bufio.NewReaderSize(log, 64<<10)
	var piece wire.Piece
	for added, midLine, isAddition := 0, false, false; ; {
		line, err := in.ReadSlice('\n')
		isStart := !midLine
		if midLine = errors.Is(err, bufio.ErrBufferFull); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil && !midLine {
			return err
		}
		if isStart {
			if isAddition = added > 0 && line[0] == '+'; isAddition {
				line = line[1:]
			}
		}
		switch {
		case isAddition:
			if len(piece.Text) <= limit {
				piece.Text = append(piece.Text, line...)
			}
			if midLine {
				continue
			}
			if added--; added == 0 {
				if err := take(piece, len(piece.Text) <= limit); err != nil {
					return err
				}
			}
		case !isStart, added > 0:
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
			added, piece.Text = 1, nil
			_, _ = fmt.Sscanf(string(numbers), "%d,%d", &piece.FirstLine, &added) // a count of one is left out
		}
	}
}
