package policy

import "github.com/drawbridge-mcp/drawbridge/internal/lazy"

// guardedFolder is a pattern for the folders that macOS opens to each program only with the person's consent.
const guardedFolder = `(?:/Desktop|/Documents|/Downloads|/Volumes/|Mobile Documents|CloudStorage)`

var privacyDenial = lazy.Regexp(
	`(?i)(?:operation not permitted|EPERM).*` + guardedFolder + `|` + guardedFolder + `.*operation not permitted`)

// IsPrivacyDenial reports whether a message is the one that a program gets when macOS keeps it from a guarded folder.
func IsPrivacyDenial(message string) bool { return privacyDenial().MatchString(message) }

// PrivacyAdvice says how a program gets past that. Claude Desktop starts servers so that they do not share its consent.
func PrivacyAdvice(program string) string {
	return "macOS guards Desktop, Documents, Downloads, iCloud and other drives for each program apart, and allowing " +
		"Claude does not allow its servers. Add " + program + " under System Settings, Privacy & Security, " +
		"Full Disk Access, and again after each update; or move the files elsewhere. " +
		"The program itself must not lie in such a folder"
}

// WithPrivacyAdvice returns the text of a tool's error on a system, with that advice where it applies.
func WithPrivacyAdvice(system, message string) string {
	if system == "darwin" && IsPrivacyDenial(message) {
		return message + "\n[" + PrivacyAdvice(RealPath(self())) + "]"
	}
	return message
}
