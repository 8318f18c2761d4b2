// Package wire is what compliance-bridge and drawbridge-finder say to each other, as gobs.
//
// The bridge sends a Setup and then Pieces. The finder sends Ready, and then a Verdict for each Piece, in any order.
package wire

// Setup holds the repository's .gitleaks.toml, if it has one.
type Setup struct{ Config string }

// Ready is the finder's first message.
type Ready struct {
	// Version is the version of gitleaks.
	Version string
	// ConfigProblem says why the config could not be wholly used, if it could not.
	ConfigProblem string
}

// A Piece is a file's text or, if Commit is set, lines that the commit added to the file.
type Piece struct {
	// Number comes back in the piece's Verdict.
	Number       int
	Path, Commit string
	Text         []byte
	// FirstLine is the line of the file on which Text starts.
	FirstLine int
}

// A Verdict is what was found in a Piece.
type Verdict struct {
	Number int
	Leaks  []Leak
	// PassedOver says that gitleaks's own rules leave out files of this name.
	PassedOver bool
}

// A Leak describes a secret that was found. It holds no part of the secret.
type Leak struct {
	Rule, Title   string
	Line, EndLine int
	// Sum is the secret's SHA-256, and stays on this machine.
	Sum string
	// Identity goes into the finding's id, and so may leave this machine. It equals Sum, except for a secret that is
	// short enough to be guessed from its hash. Then it is a hash of the name that the secret is given.
	Identity string
	// Waiver names the comment or file in the repository that waives the leak.
	Waiver string
}

// ListPackages is the argument with which the finder reads a list of Lockfiles, and answers with Listed.
const ListPackages = "packages"

// A Lockfile is a file's content, under the usual name for its format.
type Lockfile struct{ Name, Content string }

// Listed has the version of osv-scalibr, and an Inventory for each Lockfile.
type Listed struct {
	Version     string
	Inventories []Inventory
}

// An Inventory is what a Lockfile lists.
type Inventory struct {
	Packages []Package
	IsBroken bool
}

// A Package is one version of a dependency.
type Package struct {
	// Ecosystem is named as OSV does. It is "GIT" or empty for a package that comes from no registry.
	Ecosystem, Name, Version string
	// PURL is its package URL. Line is where the lockfile lists it, or 0 if that is not known.
	PURL string
	Line int
}
