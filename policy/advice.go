package policy

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// This file writes the advice in refusals: the step with which the person can allow what was refused.
// No tool can take that step.

// anyFolder stands in a command where no one folder is meant.
const anyFolder = "FOLDER"

// AllowCommand returns the command line that allows one folder, and nothing else.
func AllowCommand(folder string, write bool) string {
	args := []string{"allow", cmp.Or(folder, anyFolder)}
	if write {
		args = append(args, "--write")
	}
	return CommandLine(args...)
}

// HowToAllow says how the person lets this bridge read a folder, or also write it. The folder may be empty.
// Where a setting of this bridge's own would make the command useless, it names that setting.
func (p *Policy) HowToAllow(folder string, write bool) string {
	command := "`" + AllowCommand(folder, write) + "`"
	if refusal := p.Ceiling.CheckFolder(folder); refusal != nil && folder != "" {
		return refusal.Error()
	}
	switch {
	case p.pinned:
		return "a relayed job has only what both sides allowed when it was sent; the person can run " + command +
			" on each side, and have the job sent again"
	case p.foldersSource != "" && write && p.ReadOnly:
		return fmt.Sprintf("this server has its own ALLOWED_PATHS (%s), which overrides %s; "+
			"the person can list the folder and set READ_ONLY=false there%s",
			p.foldersSource, command, restartFor(p.foldersSource))
	case p.foldersSource != "":
		return fmt.Sprintf("this server has its own ALLOWED_PATHS (%s), which overrides %s; "+
			"the person can add the folder there%s", p.foldersSource, command, restartFor(p.foldersSource))
	case p.readOnlySource != "" && write && p.ReadOnly:
		return fmt.Sprintf("this server has its own READ_ONLY (%s), which overrides %s; "+
			"the person can set READ_ONLY=false there%s", p.readOnlySource, command, restartFor(p.readOnlySource))
	}
	return "the person can allow it with " + command
}

// restartFor returns the advice to restart if a source of settings is read only at start, and otherwise "".
func restartFor(source string) string {
	if source == fromEnvironment || source == fromCommandLine {
		return ", and restart the client"
	}
	return ""
}

// RefuseActing returns a bridge's refusal of an act, other than a change to files, while READ_ONLY is on.
func (p *Policy) RefuseActing(bridge string) error {
	if p.readOnlySource != "" {
		return Refuse("acting is off (READ_ONLY %s); the person can set READ_ONLY=false there%s",
			p.readOnlySource, restartFor(p.readOnlySource))
	}
	return Refuse("acting is off (READ_ONLY); the person can turn it on with `readOnly: false` under bridges.%s in %s",
		bridge, p.ConfigFile())
}

// refuseOutside returns the refusal for a path that leads into no allowed folder. It goes by the spelling alone,
// so that it tells neither what exists outside nor where a link leads.
func (p *Policy) refuseOutside(spelled string, use Use) error {
	reason := "no folder is allowed yet"
	if len(p.roots) > 0 {
		folders := make([]string, len(p.roots))
		for i, root := range p.roots {
			folders[i] = root.Given
		}
		reason = fmt.Sprintf("%q is outside the allowed folders (%s)", spelled, strings.Join(folders, ", "))
	}
	if use&Write != 0 && p.WritesNothing() {
		reason += ", and writing is off (READ_ONLY)"
	}
	return Refuse("%s; %s", reason, p.AdviseOutside(spelled, use))
}

// AdviseOutside says how the person can allow a path that is outside the allowed folders, or why they should not.
func (p *Policy) AdviseOutside(spelled string, use Use) string {
	if !filepath.IsAbs(spelled) {
		return p.HowToAllow("", use&Write != 0)
	}
	r := p.rules()
	if name, denied := r.find(&r.denied, key(spelled), true); denied {
		return fmt.Sprintf("it is also denied to every tool (%s)", name)
	}
	if name, protected := r.neverWritable(key(spelled), use&Folder != 0); protected && use&Write != 0 {
		return fmt.Sprintf("it is also never writable (rule %q)", name)
	}
	for _, root := range p.roots {
		// A command with this path in it would allow a place that whoever made the link has chosen.
		if Within(root.Path, spelled) || Within(root.Given, spelled) {
			return "a link on the way leads outside them, and the person can allow the folder that it leads to"
		}
	}
	if use&AsFolder != 0 || use&AsFileOrFolder != 0 && !looksLikeFile(spelled) {
		return p.HowToAllow(spelled, use&Write != 0)
	}
	return p.HowToAllow(filepath.Dir(spelled), use&Write != 0)
}

// looksLikeFile reports whether the last name in a path has an extension. The dot in ".config" starts none.
func looksLikeFile(path string) bool {
	return filepath.Ext(strings.TrimPrefix(filepath.Base(path), ".")) != ""
}

// AdviseWriting says how the person can let a path in a read-only allowed folder be made, changed or removed.
func (p *Policy) AdviseWriting(path string) string {
	folder := path
	for p.CheckRead(filepath.Dir(folder)) == nil && folder != filepath.Dir(folder) {
		folder = filepath.Dir(folder)
		if _, err := os.Lstat(folder); err == nil {
			break
		}
	}
	return p.HowToAllow(folder, true)
}
