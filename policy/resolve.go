package policy

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// Use says what a path is wanted for. The values combine.
type Use uint8

// The uses of a path.
const (
	Read Use = 0
	// Write makes, changes or removes a file there.
	Write Use = 1 << iota
	// Folder goes with Write when the thing may be a folder. The caller then
	// checks what is really there, and all below it, with CheckWrite.
	Folder
	// LinkItself means a link in the last name, and not what it points to.
	LinkItself
	// AsNamed takes the last name as it is, even if a look-alike exists.
	AsNamed
	// AsFolder and AsFileOrFolder say what is expected there, if not a file, so that a refusal names the right folder
	// to allow.
	AsFolder
	AsFileOrFolder
)

// A Place is a path that passed the policy. It holds no links, so it is opened
// with package nofollow and nothing else.
type Place struct {
	Path string
	Root string // the outermost allowed folder that holds it
}

// Resolve checks a path that a model supplied. What it names need not exist.
// If the policy forbids the use, the error is a *Refusal.
func (p *Policy) Resolve(requested string, use Use) (Place, error) {
	path, err := thisHost().absolute(requested, p.Start())
	if len(p.roots) == 0 {
		return Place{}, p.refuseOutside(path, use)
	}
	if err != nil {
		return Place{}, err
	}
	const maxLookAlikes = 16 // one may be a link that leads back to the missing name
	for used := 0; ; used++ {
		place, missing, err := p.resolve(path, use)
		if err != nil || missing == "" || used == maxLookAlikes {
			return place, err
		}
		if p.CheckRead(filepath.Dir(missing)) != nil { // the allowed folder itself is missing
			return Place{}, fmt.Errorf("the allowed folder %q is missing; is its drive connected?", place.Root)
		}
		twin := ""
		if use&AsNamed == 0 || missing != place.Path {
			twin = lookAlike(missing)
		}
		if twin == "" {
			return place, nil
		}
		path = twin + place.Path[len(missing):]
	}
}

// resolve follows the links in an absolute path and checks the result. It also returns the path of the first name on
// the way that does not exist, or "".
func (p *Policy) resolve(path string, use Use) (place Place, missing string, err error) {
	if !p.mayProbe(path) {
		return Place{}, "", p.refuseOutside(path, use)
	}
	found, followErr := followLinks(path, use&LinkItself == 0)
	// An error from outside the fence would tell what is there, so the fence comes first.
	place, err = p.place(found.path, path, use)
	if err != nil {
		return Place{}, "", err
	}
	if followErr != nil {
		return Place{}, "", followErr
	}
	// A rule for .env or .git/hooks also holds when that name is a link.
	for _, spelled := range found.spellings {
		if err := p.checkDenied(spelled, path); err != nil {
			return Place{}, "", err
		}
		if use&Write != 0 {
			if err := p.checkProtected(spelled, use&Folder != 0); err != nil {
				return Place{}, "", err
			}
		}
	}
	if use&Write != 0 {
		if err := p.checkProjectsAbove(place, use&Folder != 0); err != nil {
			return Place{}, "", err
		}
		if err := p.CheckWrite(place.Path, use&Folder != 0); err != nil {
			return Place{}, "", err
		}
	}
	if found.missing > 0 {
		missing = place.Path
		for range found.missing - 1 {
			missing = filepath.Dir(missing)
		}
	}
	return place, missing, refuseShortNames(place)
}

// mayProbe reports whether the system may be asked about a path. On Windows it may not for a share that holds no
// allowed folder, since asking logs in to the server that a model has named.
func (p *Policy) mayProbe(path string) bool {
	volume := filepath.VolumeName(path)
	return len(volume) <= len("C:") || slices.ContainsFunc(p.roots, func(root Root) bool {
		return SameName(filepath.VolumeName(root.Path), volume) || SameName(filepath.VolumeName(root.Given), volume)
	})
}

// followed is where a path leads.
type followed struct {
	path      string
	missing   int      // how many names at its end do not exist
	spellings []string // the path as it read before each link was followed
}

// RealPath follows the links in a clean absolute path as far as it can. It checks nothing.
func RealPath(path string) string {
	if found, err := followLinks(path, true); err == nil {
		return found.path
	}
	return path
}

// refuseShortNames refuses a place with a Windows short name in it, since GIT~1 would stand for .git and match no rule.
func refuseShortNames(place Place) error {
	for at := place.Path; len(at) > len(place.Root); at = filepath.Dir(at) {
		name := filepath.Base(at)
		tilde := strings.LastIndexByte(name, '~')
		if tilde < 0 || tilde == len(name)-1 || !unicode.IsDigit(rune(name[tilde+1])) {
			continue
		}
		if _, err := os.Lstat(at); err != nil {
			continue
		}
		if !slices.ContainsFunc(siblings(at), func(entry nofollow.Entry) bool { return SameName(entry.Name, name) }) {
			return Refuse("%q is a short name; use the long one", at)
		}
	}
	return nil
}

// lookAlike finds the one name on disk that differs from a missing one only in
// its kind of space or its Unicode form. macOS puts U+202F in screenshots' names.
func lookAlike(missing string) string {
	name := filepath.Base(missing)
	if !strings.ContainsFunc(name, func(r rune) bool { return r == ' ' || r >= utf8.RuneSelf }) {
		return ""
	}
	want, twin := appearance(name), ""
	for _, entry := range siblings(missing) {
		if entry.Name != name && appearance(entry.Name) == want {
			if twin != "" {
				return ""
			}
			twin = filepath.Join(filepath.Dir(missing), entry.Name)
		}
	}
	return twin
}

// appearance returns a name in one Unicode form and with plain spaces, so that names which look alike are equal.
func appearance(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Zs, r) {
			return ' '
		}
		return r
	}, norm.NFC.String(name))
}

// siblings returns the entries of the folder that holds a path, or none if it cannot be listed.
func siblings(path string) (entries []nofollow.Entry) {
	_ = nofollow.InParent(path, func(dir *nofollow.Dir, _ string) (err error) {
		entries, err = dir.List()
		return err
	})
	return entries
}
