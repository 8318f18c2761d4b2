package scanners

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
)

// A file whose name checkov does not know is copied under one that it does.
const asDockerfile, asTerraform = ".drawbridge.Dockerfile", ".drawbridge.tf"

var originalOf = strings.NewReplacer(asDockerfile, "", asTerraform, "").Replace

var (
	knownName = lazy.Regexp(
		`(?:\.(?:tf|tfvars|tf\.json|tfvars\.json|bicep)|(?:^|/)(?:Dockerfile|\.github/workflows/[^/]*\.ya?ml|\.gitlab-ci\.ya?ml|serverless\.ya?ml))$`,
	)
	fromLine = lazy.Regexp(
		`^(?:\s|#.*|(?i:ARG)\s.*)*(?i:FROM)\s+(?:--\S+\s+)*\S+(?:[ \t]+(?i:AS)\s+\S+)?[ \t]*(?:\n|$)`,
	)
	apiVersionKey = lazy.Regexp(`(?m)^(?:apiVersion\s*:|\{?\s{0,8}"apiVersion"\s*:)`)
	templateMark  = lazy.Regexp(`AWSTemplateFormatVersion|Type["']?\s*:\s*["']?AWS::|[dD]eploymentTemplate\.json`)
	yamlLine      = lazy.Regexp(`line \d+`)
)

// infrastructure gives the files that checkov is to check, by their copies' paths. It leaves out checkov's own config, which can run code.
func (s *scan) infrastructure() map[string]string {
	files := map[string]string{}
	for _, f := range s.tree.files {
		name := strings.ToLower(path.Base(f.rel))
		extension := path.Ext(name)
		isData := slices.Contains([]string{".yaml", ".yml", ".json", ".template"}, extension)
		mayBeDockerfile := strings.Contains(name, "dockerfile") || strings.Contains(name, "containerfile")
		isTerraform := extension == ".tofu" || extension == ".tf"
		if !isData && !mayBeDockerfile && !isTerraform && extension != ".tfvars" && extension != ".bicep" ||
			strings.HasPrefix(name, ".checkov.") || strings.Contains("/"+f.rel, "/.terraform/") {
			continue
		}
		content, err := s.tree.text(f.rel)
		switch byName := knownName().MatchString(f.rel); {
		case err != nil && (byName || isTerraform): // of the others, the secrets scan tells
			s.gap(f.rel, err)
		case !byName && isTerraform:
			files[f.rel+asTerraform] = content
		case !byName && mayBeDockerfile && fromLine().MatchString(content):
			files[f.rel+asDockerfile] = content
		case !isData && byName:
			files[f.rel] = content
		case isData:
			if isWanted, err := s.judgeData(f.rel, content, byName); err != nil {
				s.gap(f.rel, err)
			} else if isWanted {
				files[f.rel] = content
			}
		}
	}
	return files
}

// judgeData reads YAML or JSON itself, because checkov passes over most that is broken in silence.
func (s *scan) judgeData(rel, content string, isWanted bool) (bool, error) {
	mayBeKubernetes := strings.Contains(content, "apiVersion") && strings.Contains(content, "kind")
	isAzure := strings.Contains(content, "eploymentTemplate")
	isWanted = isWanted || mayBeKubernetes && apiVersionKey().MatchString(content) ||
		(isAzure || strings.Contains(content, "AWS")) && templateMark().MatchString(content)
	var flaw error
	switch {
	case !isWanted && !mayBeKubernetes:
	case isWanted && strings.Contains(content, "{{") && s.tree.above(rel, "Chart.yaml") != "":
		flaw = errors.New("it is a Helm template; scan what helm template makes of it, or exclude it")
	case strings.EqualFold(path.Ext(rel), ".json"):
		var top struct{ APIVersion, Kind json.RawMessage }
		if _, broken := errors.AsType[*json.SyntaxError](
			json.Unmarshal([]byte(content), &top),
		); broken &&
			!isAzure { // Azure's may have comments, and checkov reports on those
			flaw = errors.New("it is not valid JSON")
		}
		isWanted = isWanted || top.APIVersion != nil && top.Kind != nil
	default:
		for documents := yaml.NewDecoder(strings.NewReader(content)); flaw == nil; {
			var document yaml.Node
			if err := documents.Decode(&document); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				flaw = fmt.Errorf(
					"it is not valid YAML, near %s",
					cmp.Or(yamlLine().FindString(err.Error()), "its start"),
				)
			}
			for _, top := range document.Content {
				isWanted = isWanted ||
					slices.ContainsFunc(top.Content, func(key *yaml.Node) bool { return key.Value == "apiVersion" })
			}
		}
	}
	if !isWanted {
		return false, nil
	}
	return true, flaw
}
