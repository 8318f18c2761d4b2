// Package wire is what compliance-bridge and drawbridge-finder say to each other, as gobs.
//
// The bridge sends a Setup and then Pieces. The finder sends Ready, and then a Verdict for each Piece, in any order.
package wire

// Setup holds the repository's .gitleaks.toml, if it has one.
type Setup struct{ Config string }

// Ready gives gitleaks's version, and why the config could not be wholly used.
type Ready struct{ Version, ConfigProblem string }

// A Piece is a file's text, or lines that a commit added to it.
type Piece struct {
	Number       int
	Path, Commit string
	Text         []byte
	FirstLine    int
}

// A Verdict is what was found in a Piece.
type Verdict struct {
	Number int
	Leaks  []Leak
	// PassedOver says that gitleaks's own rules leave out files of this name.
	PassedOver bool
}

// A Leak holds no part of the secret.
type Leak struct {
	Rule, Title   string
	Line, EndLine int
	// Sum is the secret's SHA-256, and stays on this machine. Identity may leave it: for a secret that is short
	// enough to be guessed from its hash, it is a hash of the name that the secret is given.
	Sum, Identity string
	Waiver        string
}
