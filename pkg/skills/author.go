package skills

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/ondisk"
	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
)

// These are the files that New writes. The verb in a template stands for the skill's name.
const (
	instructionsTemplate = `---
name: %s
description: What it does, and when to use it.
triggers: []
---

Say when this applies, the steps to take, the usual mistakes, and how to check the result.
`
	manifestTemplate = `{
  "name": %q,
  "version": "0.1.0",
  "description": "What it does, and the args that it takes.",
  "triggers": [],
  "required_permissions": [],
  "resource_limits": {"timeout_seconds": 10, "allowed_domains": []}
}
`
	codeTemplate = `// apply_skill passes its args to this function, which may be async.
// A string is returned to the model as it is, and anything else as JSON.
//
// To read files with "fs", put "read" in the manifest's required_permissions.
// To use fetch, put the hosts in its allowed_domains.
export default function (action: string, ...args: string[]) {
  return { action, args };
}
`
)

// New makes a skill to start from in a folder that does not exist yet.
func New(folder string, isCode bool) error {
	s := Skill{}
	if err := s.rename(filepath.Base(folder)); err != nil {
		return err
	}
	files := Files{instructionsFile: fmt.Appendf(nil, instructionsTemplate, s.Name)}
	if isCode {
		files = Files{manifestFile: fmt.Appendf(nil, manifestTemplate, s.Name), "skill.ts": []byte(codeTemplate)}
	}
	return files.create(folder)
}

// SignOwn signs a skill that the person has just made with their own key, and returns the public key. It trusts that
// key only if it has to make it, since the person may have withdrawn their trust from one that exists.
func (k Keys) SignOwn(folder string) (public string, err error) {
	_, err = os.Lstat(k.ownKeyFile())
	isNew := errors.Is(err, fs.ErrNotExist)
	askPassword := func() (string, error) { return "", errors.New("the signing key has a password") }
	key, err := k.SigningKey("", askPassword)
	if err != nil {
		return "", err
	}
	public, err = Sign(folder, key)
	if err == nil && isNew {
		_, err = k.Trust(public, false)
	}
	return public, err
}

// Vouch reports whether a trusted key's signature covers every file in a folder.
func (k Keys) Vouch(folder string) bool {
	files, err := readFolder(folder)
	return err == nil && k.verify(files) == nil
}

// create makes the folder whole or not at all, so that a bridge never sees half a skill.
func (f Files) create(folder string) error {
	if _, err := os.Lstat(folder); err == nil {
		return fmt.Errorf("%s exists already", folder)
	}
	if err := os.MkdirAll(filepath.Dir(folder), 0o755); err != nil {
		return err
	}
	staged, err := os.MkdirTemp(filepath.Dir(folder), ".adding-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staged)
	if err := errors.Join(f.writeTo(staged), os.Chmod(staged, 0o755)); err != nil {
		return err
	}
	return ondisk.Rename(staged, folder)
}

// Remove moves a skill's folder into the state folder's set-aside, and takes back its approvals. It returns the
// folder's new path.
func (l *Library) Remove(name string) (kept string, err error) {
	skills := l.Discover()
	i := slices.IndexFunc(skills, func(s *Skill) bool { return s.Name == Untrusted+"/"+tidyName(name) })
	if i < 0 {
		i = slices.IndexFunc(skills, func(s *Skill) bool { return s.Name == tidyName(name) })
	}
	if i < 0 || skills[i].Folder == "" {
		return "", fmt.Errorf("there is no skill %q on disk; ENABLED_SKILLS turns built-in ones off", name)
	}
	s := skills[i]
	datedName := filepath.Base(s.Folder) + time.Now().Format(".20060102-150405.000000")
	kept = filepath.Join(l.policy.Home, "set-aside", datedName)
	if err := os.MkdirAll(filepath.Dir(kept), statefile.FolderMode); err != nil {
		return "", err
	}
	if ondisk.Rename(s.Folder, kept) != nil {
		// The state folder may be on another drive. A name that starts with a dot is not searched either.
		kept = filepath.Join(filepath.Dir(s.Folder), "."+filepath.Base(kept))
		err = ondisk.Rename(s.Folder, kept)
	}
	records, _ := l.approvals.List()
	for _, r := range records {
		if r.Kind == approvalKind && strings.HasPrefix(r.Subject, s.Name+" sha256:") {
			err = errors.Join(err, l.approvals.Revoke(r, "terminal"))
		}
	}
	return kept, err
}
