package skills

import (
	"cmp"
	"context"
	_ "embed"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"aead.dev/minisign"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/skills/engine"
	"github.com/drawbridge-mcp/drawbridge/pkg/skills/engine/wire"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

// scriptAdapter makes a code skill of a script that exports tools.
//
//go:embed script.js
var scriptAdapter string

// A Script is one file of code that exports tools. It runs as a code skill does, and needs the same trust.
type Script struct {
	// Tools has the name, the description and the inputSchema of each.
	Tools []gjson.Result

	library *Library
	skill   Skill
	files   Files
	source  string
}

// OpenScript returns the script with this source, which was read from path. To learn its tools it runs the code, which
// can then read and fetch nothing.
func (l *Library) OpenScript(ctx context.Context, path, source string) (*Script, error) {
	own := "plugin" + strings.ToLower(filepath.Ext(path))
	texts := map[string]string{own: source, "skill.js": strings.Replace(scriptAdapter, "./plugin.js", "./"+own, 1)}
	limits := engine.UntrustedLimits(l.policy)
	job := wire.Job{Files: texts, Entry: "skill.js", Memory: limits.Memory}
	outcome, err := l.engine.Run(ctx, hashOf([]byte(own+source)), job, limits.Timeout, &host{manifest: &Manifest{}})
	if err != nil {
		return nil, err
	}
	// The script states its own permissions, so they are part of what the person approves.
	described := gjson.Parse(outcome.Result)
	files := Files{own: []byte(source), "skill.js": []byte(texts["skill.js"])}
	files[manifestFile] = []byte(described.Get("manifest").Raw)
	manifest, err := parseManifest(files[manifestFile], files)
	if err != nil {
		return nil, err
	}
	skill := Skill{
		Name: filepath.Base(path), Folder: path, Description: manifest.Description, Trust: Untrusted,
		Manifest: manifest, hash: hashOf([]byte(files.sums("skill.js"))),
	}
	return &Script{Tools: described.Get("tools").Array(), library: l, skill: skill, files: files, source: source}, nil
}

// IsOpenWorld reports whether the script may use the network.
func (s *Script) IsOpenWorld() bool { return len(s.skill.Manifest.Limits.Domains) > 0 }

// Call runs one of the tools with the JSON of its arguments, once the script is signed or approved.
func (s *Script) Call(ctx context.Context, tool, arguments string) (string, error) {
	l, skill := s.library, s.skill
	if s.isSigned() {
		skill.Trust = Verified
	}
	standing, _ := l.approvals.Standing(approvalKind) // Without them, it only stays unapproved.
	skill.approved = slices.Contains(standing, skill.subject())
	audit.Note(ctx, "hash", skill.hash)
	audit.Note(ctx, "trust", skill.Trust)
	if skill.awaitsApproval() {
		if err := l.approvals.Require(ctx, l.request(skill, s.files)); err != nil {
			return "", err
		}
	}
	return l.execute(ctx, skill, s.files, []string{tool, arguments})
}

// isSigned reports whether the script has a trusted key's signature beside it, as `minisign -Sm` writes one.
func (s *Script) isSigned() bool {
	written, readErr := os.ReadFile(s.skill.Folder + ".minisig")
	key, signature, err := s.library.keys.signerOf(written)
	return cmp.Or(readErr, err) == nil && minisign.Verify(key, []byte(s.source), signature)
}
