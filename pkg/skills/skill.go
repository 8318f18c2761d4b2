// Package skills finds, checks and applies skills.
//
// A skill is a folder. One with a SKILL.md is instructions, and one with a skill-manifest.json is code.
// For a publisher there are three steps: Validate checks a folder, Library.Discover lists
// what a policy's SKILLS_PATH holds, and Library.Execute runs a code skill as skills-bridge would.
package skills

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/skills/skillfile"
)

// The levels of trust. Each follows from evidence, and never from what a skill says of itself.
const (
	System    = "system"    // built in
	Local     = "local"     // the person's own instructions
	Verified  = "verified"  // code that a trusted key has signed
	Project   = "project"   // text in an allowed folder, trusted as any file there
	Untrusted = "untrusted" // needs the person's approval
)

// The files and folders with a meaning.
const (
	instructionsFile = skillfile.Name
	manifestFile     = "skill-manifest.json"
	quarantineFolder = "untrusted"
)

// A Skill is what is known of one skill from its files.
type Skill struct {
	Name, Category, Description, Trust string
	Triggers                           []string
	// Folder is empty for a built-in skill.
	Folder string
	// Manifest is nil unless the skill is code.
	Manifest *Manifest
	// Problem says why it cannot be used, and Note anything else that the person should know.
	Problem, Note string

	// body is the text of SKILL.md after its front matter.
	body string
	// project is the name of the project's folder, for a skill of that trust.
	project string
	// onlyByName keeps it from being picked for a request.
	onlyByName bool
	// hash covers all its files. It is set for code, and for whatever is in quarantine.
	hash     string
	approved bool
}

// awaitsApproval reports whether the skill is untrusted and not yet approved. Its text must then be kept from the
// model.
func (s *Skill) awaitsApproval() bool { return s.Trust == Untrusted && !s.approved }

var validName = lazy.Regexp(`^[\pL\pN][\pL\pN._:-]{0,63}$`)

// tidyName returns a name in lower case with hyphens for spaces, so that "PDF Tools" is pdf-tools.
func tidyName(name string) string { return strings.Join(strings.Fields(strings.ToLower(name)), "-") }

// Validate reads the skill in a folder, and returns an error if it could not be used. It says nothing of trust.
func Validate(folder string) (Skill, error) {
	files, err := readFolder(folder)
	if err != nil {
		return Skill{}, err
	}
	s := Skill{Name: tidyName(filepath.Base(folder)), Folder: folder}
	err = s.describe(files)
	return s, err
}

// describe fills in what a skill's files say of it. Its errors quote none of their text.
func (s *Skill) describe(files Files) (err error) {
	if data, isCode := files.find(manifestFile); isCode {
		s.Manifest, err = parseManifest(data, files)
		if err != nil {
			return err
		}
		s.Description = s.Manifest.Description
		s.Triggers = s.Manifest.Triggers
		s.Category = cmp.Or(s.Category, "code")
		return s.rename(s.Manifest.Name)
	}
	data, found := files.find(instructionsFile)
	if !found {
		return fmt.Errorf("it has neither %s nor %s", instructionsFile, manifestFile)
	}
	return s.parseInstructions(data)
}

// rename tidies and checks the name that a skill gives itself. An empty name keeps the one that it has.
func (s *Skill) rename(name string) error {
	name = tidyName(cmp.Or(name, s.Name))
	if !validName().MatchString(name) {
		return errors.New("its name must be up to 64 letters, digits and hyphens")
	}
	s.Name = name
	return nil
}
