package policy

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"regexp"
	"runtime"
	"strings"
	"sync"
)

const maxPathLength = 4096

// A host is what a path's spelling depends on. Its methods touch no file, so
// every system's rules can be tested on any other.
type host struct {
	system string // as runtime.GOOS
	home   string
	distro string // this WSL distribution, if any
	drives string // where WSL mounts Windows' drives
}

// thisHost describes the system on which this process runs.
func thisHost() host {
	home, _ := os.UserHomeDir()
	return host{system: runtime.GOOS, home: home, distro: os.Getenv("WSL_DISTRO_NAME"), drives: wslDrives()}
}

// wslDrives returns the folder under which WSL mounts Windows' drives.
var wslDrives = sync.OnceValue(func() string {
	if conf, err := os.ReadFile("/etc/wsl.conf"); err == nil {
		if root := regexp.MustCompile(`(?m)^\s*root\s*=\s*"?(/[^"\s#]*)`).FindSubmatch(conf); root != nil {
			return path.Clean(string(root[1]))
		}
	}
	return "/mnt"
})

// FullPath returns any spelling of an absolute path, such as ~/x or a file URI, in this system's form. It checks
// nothing.
func FullPath(spelled string) (string, error) { return thisHost().absolute(spelled, "") }

// Portable spells a full path so that FullPath gives the same place on both sides of WSL.
func Portable(full string) string { return thisHost().portable(full) }

// portable returns a full path in the spelling that Windows and WSL both understand, where there is one.
func (h host) portable(full string) string {
	onDrive, isMounted := strings.CutPrefix(full+"/", strings.TrimSuffix(h.drives, "/")+"/")
	switch {
	case h.system == "windows":
		return slashes(full)
	case h.system != "linux", full == "", strings.Contains(full, `\`):
		return full
	case isMounted && len(onDrive) >= 2 && onDrive[1] == '/' && onDrive[0] >= 'a' && onDrive[0] <= 'z':
		return strings.ToUpper(onDrive[:1]) + ":" + path.Clean(onDrive[1:])
	case h.distro != "":
		return "//wsl.localhost/" + h.distro + full
	}
	return full
}

// absolute turns any spelling of a place into a clean absolute path for this
// host. A relative path is taken from base, and is an error if base is empty.
func (h host) absolute(spelled, base string) (string, error) {
	switch {
	case spelled == "":
		return "", errors.New("the path is empty")
	case len(spelled) > maxPathLength:
		return "", fmt.Errorf("the path is longer than %d bytes", maxPathLength)
	case strings.ContainsRune(spelled, 0):
		return "", fmt.Errorf("%q holds a NUL character", spelled)
	}
	plain, err := fromURI(spelled)
	if err != nil {
		return "", err
	}
	if plain == "~" || strings.HasPrefix(plain, "~/") || strings.HasPrefix(plain, `~\`) {
		if h.home == "" {
			return "", fmt.Errorf("%q needs the home folder, and HOME is not set", spelled)
		}
		if strings.HasPrefix(plain, `~\`) {
			plain = slashes(plain)
		}
		plain = h.home + plain[1:]
	}
	if h.system == "windows" {
		return windowsPath(slashes(plain), slashes(base))
	}
	return h.unixPath(plain, base)
}

// fromURI returns the path in a file URI. It returns any other spelling unchanged.
func fromURI(spelled string) (string, error) {
	rest, isURI := cutPrefixFold(spelled, "file:/")
	if !isURI {
		return spelled, nil
	}
	// Not url.Parse: people paste spaces, # and ? unescaped.
	plain, err := url.PathUnescape("/" + rest)
	if err != nil || strings.ContainsRune(plain, 0) {
		return "", fmt.Errorf("%q is not a valid file URI", spelled)
	}
	if local, ok := cutPrefixFold(plain, "//localhost/"); ok {
		plain = "///" + local
	}
	if bare := strings.TrimLeft(plain, "/"); hasDrive(bare) {
		return bare, nil
	}
	if strings.HasPrefix(plain, "///") {
		return plain[2:], nil
	}
	if strings.HasPrefix(plain, "//") { // names a server
		return strings.ReplaceAll(plain, "/", `\`), nil
	}
	return plain, nil
}

// unixPath is the last step of absolute on Linux and macOS. Linux also accepts Windows' spellings of what WSL can
// reach.
func (h host) unixPath(plain, base string) (string, error) {
	windows := withoutLongPrefix(slashes(plain))
	distro, inside, isWSLShare := cutWSLShare(windows)
	switch {
	case hasDrive(windows) && strings.HasPrefix(windows[2:], "/"):
		if h.system != "linux" {
			return "", fmt.Errorf("%q is a Windows path", plain)
		}
		return path.Join(h.drives, strings.ToLower(windows[:1]), path.Clean(windows[2:])), nil
	case isWSLShare && strings.EqualFold(distro, h.distro):
		return path.Clean("/" + inside), nil
	case isWSLShare || strings.HasPrefix(plain, `\\`):
		return "", fmt.Errorf("%q is on another machine or WSL distribution", plain)
	case path.IsAbs(plain):
		return path.Clean(plain), nil
	case base == "":
		return "", notAbsolute(plain)
	}
	return path.Join(base, plain), nil
}

// windowsPath is the last step of absolute on Windows. Both arguments have forward slashes, and the result has
// backslashes.
func windowsPath(plain, base string) (string, error) {
	plain = withoutLongPrefix(plain)
	if distro, inside, ok := cutWSLShare(plain); ok {
		plain = "//wsl.localhost/" + distro + "/" + inside
	}
	// WSL writes C:\x as /mnt/c/x, and Git Bash as /c/x.
	short := strings.TrimPrefix(plain, "/mnt") + "/"
	if len(short) >= 3 && short[0] == '/' && short[2] == '/' && hasDrive(short[1:2]+":") {
		plain = short[1:2] + ":" + short[2:]
	}
	volume, rest := cutVolume(plain)
	isDevice := strings.HasPrefix(volume, "//./") || strings.HasPrefix(volume, "//?/")
	switch {
	case strings.HasPrefix(plain, "//") && (volume == "" || isDevice):
		return "", fmt.Errorf("%q names a device or a server, not a file", plain)
	case volume != "" && rest != "" && rest[0] != '/', volume == "" && base == "":
		return "", notAbsolute(plain)
	case volume == "":
		var folder string
		volume, folder = cutVolume(base)
		if !strings.HasPrefix(rest, "/") {
			rest = folder + "/" + rest
		}
	}
	rest = path.Clean("/" + rest)
	for name := range strings.SplitSeq(rest[1:], "/") {
		if problem := windowsNameProblem(name); problem != "" {
			return "", fmt.Errorf("the name %q %s", name, problem)
		}
	}
	return strings.ReplaceAll(volume+rest, "/", `\`), nil
}

// windowsNameProblem says why Windows would take a name for another file or for a device, or returns "".
func windowsNameProblem(name string) string {
	stem, _, _ := strings.Cut(strings.ToUpper(name), ".")
	stem = strings.TrimRight(stem, " ")
	numbered := len(stem) == 4 && stem[3] >= '1' && stem[3] <= '9' && (stem[:3] == "COM" || stem[:3] == "LPT")
	switch {
	case strings.ContainsRune(name, ':'):
		return "holds a colon, which on Windows names a hidden stream"
	case strings.HasSuffix(name, ".") || strings.HasSuffix(name, " "):
		return "ends in a dot or a space, which Windows drops"
	case numbered, stem == "CON", stem == "PRN", stem == "AUX", stem == "NUL", stem == "CONIN$", stem == "CONOUT$":
		return "is a device on Windows"
	}
	return ""
}

// cutVolume splits off "C:" or "//server/share".
func cutVolume(plain string) (volume, rest string) {
	if hasDrive(plain) {
		return strings.ToUpper(plain[:2]), plain[2:]
	}
	parts := strings.SplitN(plain, "/", 5)
	if strings.HasPrefix(plain, "//") && len(parts) >= 4 && parts[2] != "" && parts[3] != "" {
		volume = "//" + parts[2] + "/" + parts[3]
	}
	return volume, plain[len(volume):]
}

// cutWSLShare splits //wsl$/DISTRO/INSIDE or //wsl.localhost/DISTRO/INSIDE.
func cutWSLShare(plain string) (distro, inside string, ok bool) {
	old, isOld := cutPrefixFold(plain, "//wsl$/")
	current, isCurrent := cutPrefixFold(plain, "//wsl.localhost/")
	distro, inside, _ = strings.Cut(cmp.Or(old, current), "/")
	return distro, inside, (isOld || isCurrent) && distro != ""
}

// withoutLongPrefix removes the //?/ with which Windows marks a long path to a drive or a share.
func withoutLongPrefix(plain string) string {
	if share, ok := cutPrefixFold(plain, "//?/UNC/"); ok {
		return "//" + share
	}
	if drive, ok := strings.CutPrefix(plain, "//?/"); ok && hasDrive(drive) {
		return drive
	}
	return plain
}

// hasDrive reports whether a path starts with a letter and a colon.
func hasDrive(plain string) bool {
	return len(plain) >= 2 && plain[1] == ':' && plain[0]|0x20 >= 'a' && plain[0]|0x20 <= 'z'
}

// cutPrefixFold is strings.CutPrefix in any letter case. It returns "" if the prefix is not there.
func cutPrefixFold(text, prefix string) (rest string, ok bool) {
	if len(text) < len(prefix) || !strings.EqualFold(text[:len(prefix)], prefix) {
		return "", false
	}
	return text[len(prefix):], true
}

// slashes replaces each backslash with a forward slash, on every system.
func slashes(plain string) string { return strings.ReplaceAll(plain, `\`, "/") }

func notAbsolute(plain string) error {
	return fmt.Errorf("%q is not a full path; start it with /, ~ or a drive", plain)
}
