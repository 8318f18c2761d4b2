package scanners

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
)

// A service is what the checks read of one in a Compose file.
type service struct {
	Privileged   string
	PID          string
	Network      string   `yaml:"network_mode"`
	Capabilities []string `yaml:"cap_add"`
	Security     []string `yaml:"security_opt"`
	Volumes      []any
}

// composeChecks are for settings that undo a container's isolation. Neither checkov nor Trivy reads Compose files.
var composeChecks = []struct {
	rule, title string
	fails       func(service) bool
}{
	{"COMPOSE_1", "Do not run a service as privileged", func(s service) bool {
		return slices.Contains([]string{"true", "yes", "y", "on"}, strings.ToLower(s.Privileged)) ||
			strings.HasSuffix(s.Privileged, "-true}") // It is the default of a variable.
	}},
	{"COMPOSE_2", "Do not give a service Docker's socket", func(s service) bool {
		mounts, _ := yaml.Marshal(s.Volumes)
		return strings.Contains(string(mounts), "docker.sock")
	}},
	{"COMPOSE_3", "Do not share the host's processes or network with a service", func(s service) bool {
		return s.PID == "host" || s.Network == "host"
	}},
	{
		"COMPOSE_4",
		"Do not give a service an administrator's capabilities, or lift its confinement",
		func(s service) bool {
			return lifted().MatchString(strings.Join(slices.Concat(s.Capabilities, s.Security), " "))
		},
	},
}

var (
	composeName = lazy.Regexp(`(?i)^(?:docker-|podman-)?compose(?:[.-].*)?\.ya?ml$`)
	lifted      = lazy.Regexp(`(?i)\bALL\b|SYS_ADMIN|SYS_MODULE|unconfined`)
)

// compose checks each service in the tree's Compose files.
func (s *scan) compose(context.Context) error {
	for _, f := range s.tree.files {
		if !strings.HasSuffix(f.rel, "ml") || !composeName().MatchString(path.Base(f.rel)) {
			continue
		}
		content, err := s.tree.text(f.rel)
		if err != nil {
			s.addGap(f.rel, err)
			continue
		}
		if err := s.checkServices(f.rel, content); err != nil {
			s.addGap(
				f.rel,
				"it is not a valid Compose file, near "+cmp.Or(yamlLine().FindString(err.Error()), "its start"),
			)
			continue
		}
		s.Checked++
	}
	return nil
}

func (s *scan) checkServices(rel, content string) error {
	var file struct{ Services map[string]yaml.Node }
	err := yaml.Unmarshal([]byte(content), &file)
	if err == nil && file.Services == nil { // The first version of the format has its services at the top.
		err = yaml.Unmarshal([]byte(content), &file.Services)
		maps.DeleteFunc(file.Services, func(_ string, node yaml.Node) bool { return node.Kind != yaml.MappingNode })
	}
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(file.Services)) {
		var settings service
		node := file.Services[name]
		if err := node.Decode(&settings); err != nil {
			return err
		}
		for _, check := range composeChecks {
			if !check.fails(settings) {
				s.addPass(check.rule, check.title, name+" in "+rel, 1)
				continue
			}
			s.Findings = append(
				s.Findings,
				Finding{
					Rule:     check.rule,
					Title:    check.title,
					File:     rel,
					Line:     node.Line,
					Subject:  name,
					identity: name,
				},
			)
		}
	}
	return nil
}
