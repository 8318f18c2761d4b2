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

// A file whose name checkov does not know is copied with one of these endings, which it does know.
const (
	asDockerfile = ".drawbridge.Dockerfile"
	asTerraform  = ".drawbridge.tf"
)

// originalOf removes the ending that a copy was given from a path or a resource's name.
var originalOf = strings.NewReplacer(asDockerfile, "", asTerraform, "").Replace

var (
	// knownName matches the paths that checkov picks up by name.
	knownName = lazy.Regexp(`(?:\.(?:tf|tfvars|tf\.json|tfvars\.json|bicep)|` +
		`(?:^|/)(?:Dockerfile|\.github/workflows/[^/]*\.ya?ml|\.gitlab-ci\.ya?ml|serverless\.ya?ml))$`)
	// fromLine matches a text that starts as a Dockerfile does.
	fromLine = lazy.Regexp(`^(?:\s|#.*|(?i:ARG)\s.*)*` +
		`(?i:FROM)\s+(?:--\S+\s+)*\S+(?:[ \t]+(?i:AS)\s+\S+)?[ \t]*(?:\n|$)`)
	// apiVersionKey marks a Kubernetes manifest, and templateMark a CloudFormation or Azure template.
	apiVersionKey = lazy.Regexp(`(?m)^(?:apiVersion\s*:|\{?\s{0,8}"apiVersion"\s*:)`)
	templateMark  = lazy.Regexp(`AWSTemplateFormatVersion|Type["']?\s*:\s*["']?AWS::|[dD]eploymentTemplate\.json`)
	yamlLine      = lazy.Regexp(`line \d+`)
)

// The kinds of infrastructure file. A template is for Kubernetes, CloudFormation or Azure. The others are Bicep,
// Serverless and pipelines.
const (
	terraform           = "terraform"
	dockerfile          = "dockerfile"
	template            = "template"
	otherInfrastructure = "other"
)

type infrastructureFile struct{ kind, content string }

// infrastructureFiles are those of a tree, by the paths of their copies, with a gap for each that no scanner can read.
type infrastructureFiles struct {
	copies map[string]infrastructureFile
	gaps   []Gap
}

// findInfrastructure leaves out checkov's own config, which can run code.
func (t *Tree) findInfrastructure() infrastructureFiles {
	files := map[string]infrastructureFile{}
	var unread Result
	for _, f := range t.files {
		name := strings.ToLower(path.Base(f.rel))
		extension := path.Ext(name)
		isData := slices.Contains([]string{".yaml", ".yml", ".json", ".template"}, extension)
		mayBeDockerfile := strings.Contains(name, "dockerfile") || strings.Contains(name, "containerfile")
		isTerraform := extension == ".tofu" || extension == ".tf"
		isCandidate := isData || mayBeDockerfile || isTerraform || extension == ".tfvars" || extension == ".bicep"
		if !isCandidate || strings.HasPrefix(name, ".checkov.") || strings.Contains("/"+f.rel, "/.terraform/") {
			continue
		}
		hasKnownName := knownName().MatchString(f.rel)
		content, err := t.text(f.rel)
		kind := template
		switch {
		case isTerraform || extension == ".tfvars",
			strings.HasSuffix(name, ".tf.json") || strings.HasSuffix(name, ".tfvars.json"):
			kind = terraform
		case hasKnownName && name != "dockerfile":
			kind = otherInfrastructure
		}
		switch {
		case err != nil && (hasKnownName || isTerraform): // The secrets scan reports other unreadable files.
			unread.addGap(f.rel, err)
		case !hasKnownName && isTerraform:
			files[f.rel+asTerraform] = infrastructureFile{terraform, content}
		case !hasKnownName && mayBeDockerfile && fromLine().MatchString(content):
			files[f.rel+asDockerfile] = infrastructureFile{dockerfile, content}
		case hasKnownName && name == "dockerfile":
			files[f.rel] = infrastructureFile{dockerfile, content}
		case !isData && hasKnownName:
			files[f.rel] = infrastructureFile{kind, content}
		case isData:
			isWanted, flaw := t.classifyData(f.rel, content, hasKnownName)
			if isWanted && flaw != nil {
				unread.addGap(f.rel, flaw)
			} else if isWanted {
				files[f.rel] = infrastructureFile{kind, content}
			}
		}
	}
	return infrastructureFiles{copies: files, gaps: unread.Gaps}
}

// classifyData reports whether a YAML or JSON file describes infrastructure, and any flaw that would keep checkov from
// reading it. The file is parsed here because checkov passes over most broken files in silence.
func (t *Tree) classifyData(rel, content string, hasKnownName bool) (isWanted bool, flaw error) {
	mayBeKubernetes := strings.Contains(content, "apiVersion") && strings.Contains(content, "kind")
	mayBeAzure := strings.Contains(content, "eploymentTemplate") // The D comes in either case.
	mayBeTemplate := mayBeAzure || strings.Contains(content, "AWS")
	isWanted = hasKnownName ||
		mayBeKubernetes && apiVersionKey().MatchString(content) ||
		mayBeTemplate && templateMark().MatchString(content)
	if !isWanted && !mayBeKubernetes {
		return false, nil
	}
	if isWanted && strings.Contains(content, "{{") && t.above(rel, "Chart.yaml") != "" {
		return true, errors.New("it is a Helm template; scan what helm template makes of it, or exclude it")
	}
	if !strings.EqualFold(path.Ext(rel), ".json") {
		isKubernetes, flaw := inspectYAML(content)
		return isWanted || isKubernetes, flaw
	}
	isKubernetes, flaw := inspectJSON(content)
	if mayBeAzure { // Azure's templates may have comments, and checkov itself reports the broken ones.
		flaw = nil
	}
	return isWanted || isKubernetes, flaw
}

// inspectJSON reports whether a JSON text is a Kubernetes manifest. It returns an error if the syntax is broken.
func inspectJSON(content string) (isKubernetes bool, err error) {
	var top struct{ APIVersion, Kind json.RawMessage }
	err = json.Unmarshal([]byte(content), &top)
	if _, isBroken := errors.AsType[*json.SyntaxError](err); isBroken {
		return false, errors.New("it is not valid JSON")
	}
	return top.APIVersion != nil && top.Kind != nil, nil
}

// inspectYAML reports whether any document of a YAML text is a Kubernetes manifest. It stops with an error at the
// first broken document.
func inspectYAML(content string) (isKubernetes bool, err error) {
	isAPIVersion := func(key *yaml.Node) bool { return key.Value == "apiVersion" }
	documents := yaml.NewDecoder(strings.NewReader(content))
	for {
		var document yaml.Node
		err := documents.Decode(&document)
		if errors.Is(err, io.EOF) {
			return isKubernetes, nil
		}
		if err != nil {
			place := cmp.Or(yamlLine().FindString(err.Error()), "its start")
			return isKubernetes, fmt.Errorf("it is not valid YAML, near %s", place)
		}
		for _, top := range document.Content {
			isKubernetes = isKubernetes || slices.ContainsFunc(top.Content, isAPIVersion)
		}
	}
}
