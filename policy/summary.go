package policy

import (
	"os"
	"strings"
)

// A Summary is the policy for files, as a model or a person is shown it.
type Summary struct {
	Folders []FolderSummary `json:"folders"`
	// Start is where a relayed job's relative paths start.
	Start       string   `json:"start,omitempty"`
	ReadOnly    bool     `json:"readOnly"`
	DeniedPaths []string `json:"deniedPaths,omitempty"`
	Lifted      []string `json:"lifted,omitempty"`
	MaxFileSize int64    `json:"maxFileSize"`
	BuiltIn     string   `json:"builtIn"`
	HowToChange string   `json:"howToChange"`
	// ManagedPolicy is the file that limits what the person can allow, if there is one.
	ManagedPolicy string `json:"managedPolicy,omitempty"`
}

// A FolderSummary is one allowed folder. Relative paths start at the first.
type FolderSummary struct {
	Path     string `json:"path"`
	LeadsTo  string `json:"leadsTo,omitempty"`
	Writable bool   `json:"writable"`
	Missing  bool   `json:"missing,omitzero"`
}

// Summary describes the policy as it stands now.
func (p *Policy) Summary() Summary {
	summary := Summary{
		Folders:     []FolderSummary{},
		Start:       p.start,
		ReadOnly:    p.WritesNothing(),
		DeniedPaths: p.DeniedPaths,
		Lifted:      p.Lift,
		MaxFileSize: p.MaxFileSize,
		BuiltIn: "Credentials, client configs and Drawbridge's state are always hidden. " +
			"What runs code later, such as .git/hooks or shell start-up files, is never writable.",
		HowToChange: "No tool changes this. To read a further folder, " + p.HowToAllow("", false) +
			". To change files in one, " + p.HowToAllow("", true) +
			". The settings are in " + p.ConfigFile() + ".",
	}
	if p.Ceiling != nil {
		summary.ManagedPolicy = p.Ceiling.Path
	}
	for _, root := range p.roots {
		info, err := os.Stat(root.Path)
		folder := FolderSummary{
			Path:     root.Given,
			Writable: p.InWritableRoot(root.Path),
			Missing:  err != nil || !info.IsDir(),
		}
		if root.Path != root.Given {
			folder.LeadsTo = root.Path
		}
		summary.Folders = append(summary.Folders, folder)
	}
	return summary
}

// Reach is a Summary with the other settings that widen what a model can do.
type Reach struct {
	Summary
	Network bool `json:"network"`
	// AsksForHosts says that commands reach Hosts, and others if the person agrees.
	AsksForHosts bool   `json:"asksForHosts,omitzero"`
	Hosts        Hosts  `json:"hosts,omitempty"`
	Approvals    string `json:"approvals"`
}

// Reach describes the policy as it stands now.
func (p *Policy) Reach() Reach {
	return Reach{
		Summary:      p.Summary(),
		Network:      p.Network,
		AsksForHosts: p.AsksForHosts,
		Hosts:        p.Hosts(),
		Approvals:    p.Approvals,
	}
}

// NetworkText says in words what commands can reach.
func (r Reach) NetworkText() string {
	switch {
	case r.Network:
		return "the whole network"
	case !r.AsksForHosts:
		return "no network"
	case len(r.Hosts) == 0:
		return "the hosts that you agree to"
	}
	return strings.Join(r.Hosts, ", ") + " and the hosts that you agree to"
}

// Access says in words what may be done in a folder.
func (f FolderSummary) Access() string {
	if f.Missing {
		return "missing"
	}
	if f.Writable {
		return WriteAccess.String()
	}
	return ReadAccess.String()
}
