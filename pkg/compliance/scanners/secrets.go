package scanners

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/h2non/filetype"

	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners/wire"
	"github.com/drawbridge-mcp/drawbridge/pkg/text"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

const configFile, ignoreFile = ".gitleaks.toml", ".gitleaksignore"

// A leak is a finding as gitleaks's own report names its fields.
type leak struct {
	RuleID, Description, File string
	StartLine, EndLine        int
	Commit                    string `json:",omitempty"`
	Fingerprint               string
	WaivedBy                  string `json:",omitempty"`
}

func (s *scan) secrets(ctx context.Context) error {
	program, err := sandbox.FindHelper(s.policy, policy.Finder)
	if err != nil {
		return &unrun{Missing, err.Error()}
	}
	if n := s.tree.skipped.Denied; n > 0 {
		s.Gaps = append(s.Gaps, Gap{"", "the policy hides " + text.Count(n, "path") + "; DENIED_PATHS and the built-in rules say which", true})
	}
	for _, folder := range s.tree.skipped.Unreadable {
		s.Gaps = append(s.Gaps, Gap{tidyPath(folder), "it cannot be read", true})
	}
	config := s.optional(configFile)
	cache := loadCache(s.policy.Home, s.tree.root, program, config)
	f := &finder{scan: s, program: program, config: config}
	current, err := s.inFiles(ctx, f, cache)
	var past []placed
	if err == nil && s.History {
		if past, err = s.inHistory(ctx, f); err != nil && ctx.Err() == nil {
			s.gap("", fmt.Errorf("the history was not checked: %w", err))
			err = nil
		}
	}
	if ready, ended := f.finish(); ended != nil {
		err = ended
	} else if ready != nil {
		cache.Ready = *ready
	}
	if err == nil {
		cache.save(s.tree)
	}
	if s.Version = cache.Ready.Version; cache.Ready.ConfigProblem != "" {
		s.gap(configFile, cache.Ready.ConfigProblem)
	}
	s.report(append(current, past...))
	return err
}

func (s *scan) optional(rel string) string {
	content, err := s.tree.text(rel)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.gap(rel, err)
	}
	return content
}

// placed is the verdict on a file, or on what a commit added to it. It is filled in by the time the finder has finished.
type placed struct {
	file, commit string
	verdict      *wire.Verdict
}

func (s *scan) inFiles(ctx context.Context, f *finder, cache *cache) (all []placed, err error) {
	for i, listed := range s.tree.files {
		if i%500 == 0 {
			s.Progress(fmt.Sprintf("gitleaks: %d of %d files", i, len(s.tree.files)))
		}
		known := cache.Files[listed.rel]
		switch {
		case ctx.Err() != nil:
			return all, ctx.Err()
		case listed.info.IsLink(): // what it leads to is scanned under its own name, or is not of this repository
			s.PassedOver++
			continue
		case known == nil || !known.Stamp.Holds(listed.info):
			data, stamp, err := s.tree.read(listed.rel)
			content, isText := searchable(data, err == nil)
			if err != nil && (isText || !errors.Is(err, errTooLarge)) {
				s.gap(listed.rel, err)
				continue
			}
			if sum := sha256.Sum256(data); known == nil || known.Sum != sum {
				known = &verdictOnFile{Sum: sum, Verdict: wire.Verdict{PassedOver: true}}
				if isText {
					if err := f.ask(ctx, wire.Piece{Path: listed.rel, Text: content, FirstLine: 1}, &known.Verdict); err != nil {
						return all, err
					}
				}
			}
			known.Stamp, cache.Files[listed.rel], cache.changed = stamp, known, true
		}
		all = append(all, placed{listed.rel, "", &known.Verdict})
	}
	return all, nil
}

// searchable gives UTF-8 with LF endings. Data of no known binary format is searched too, so that a NUL hides nothing.
func searchable(data []byte, isWhole bool) (content []byte, ok bool) {
	if !isWhole {
		_, err := text.DetectStart(data, true)
		return nil, err == nil
	}
	if nuls := bytes.Count(data, []byte{0}); nuls > 0 {
		if decoded, encoding, err := text.Decode(data); err == nil && encoding.IsWide() {
			data = []byte(decoded)
		} else if kind, _ := filetype.Match(data); kind != filetype.Unknown {
			return nil, false
		} else if 3*nuls > len(data) { // UTF-32, or UTF-16 with no mark, as in a part of a commit
			data = bytes.ReplaceAll(data, []byte{0}, nil)
		}
	}
	if bytes.IndexByte(data, '\r') >= 0 {
		data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	}
	return data, true
}

// report takes the files' verdicts before the history's, in which each secret counts once, and only if its file no longer holds it.
func (s *scan) report(verdicts []placed) {
	ignored, seen, evidence := map[string]bool{}, map[string]bool{}, []leak{}
	for line := range strings.Lines(s.optional(ignoreFile)) {
		ignored[strings.TrimPrefix(strings.ReplaceAll(strings.TrimSpace(line), `\`, "/"), "./")] = true
	}
	// A fingerprint with a commit waives that secret in the working tree too, as it does for those who run `gitleaks git`.
	waivedInHistory := map[string]bool{}
	fingerprint := func(p placed, l wire.Leak) string {
		return strings.TrimPrefix(fmt.Sprintf("%s:%s:%s:%d", p.commit, p.file, l.Rule, l.Line), ":")
	}
	for _, p := range verdicts {
		for _, l := range p.verdict.Leaks {
			if p.commit != "" && ignored[fingerprint(p, l)] {
				waivedInHistory[p.file+l.Sum] = true
			}
		}
	}
	for _, p := range verdicts {
		if p.commit == "" && p.verdict.PassedOver {
			s.PassedOver++
		} else if p.commit == "" {
			s.Checked++
		}
		for _, l := range p.verdict.Leaks {
			if p.commit != "" && seen[p.file+l.Sum] {
				continue
			}
			seen[p.file+l.Sum] = true
			if waivedInHistory[p.file+l.Sum] || ignored[fingerprint(placed{file: p.file}, l)] {
				l.Waiver = ignoreFile
			}
			found := Finding{Rule: l.Rule, Title: l.Title, File: p.file, Line: l.Line, Commit: p.commit, Waiver: l.Waiver}
			if !l.Short {
				found.identity = l.Sum
			}
			if s.Findings = append(s.Findings, found); len(evidence) < mostFindings {
				evidence = append(evidence, leak{tidy(l.Rule), tidy(l.Title), tidyPath(p.file), l.Line, l.EndLine, p.commit, fingerprint(placed{tidyPath(p.file), p.commit, nil}, l), l.Waiver})
			}
		}
	}
	s.Evidence = evidence
}
