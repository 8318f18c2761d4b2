package compliance

import (
	"fmt"
	"path"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/controls"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners"
)

// largeEffort is the highest effort of a fix. The scale is that of controls/topics.yaml.
const largeEffort = 3

var effortNames = [...]string{1: "small", 2: "medium", largeEffort: "large"}

// An advice says how to close a finding. Tickets quote its steps, so a change of wording changes the ids of plans.
type advice struct {
	title  string
	steps  []adviceStep
	effort int
}

// An adviceStep is one instruction: our own text, followed by any literal that comes from the repository or a scanner.
type adviceStep struct{ text, literal string }

// adviceFor returns the advice for a finding of a topic.
func adviceFor(topic *controls.Topic, f scanners.Finding) advice {
	switch kind := controls.KindOf(f); {
	case kind == scanners.Secret:
		steps := []adviceStep{
			{text: topic.Fix},
			{text: "Take it out of", literal: f.File},
			{text: "If it was ever pushed, treat it as known to others: " +
				"deleting it leaves it in the history and in every clone."},
		}
		return advice{title: fmt.Sprintf("Replace the %s in %s", f.Rule, f.File), steps: steps, effort: topic.Effort}
	case kind == scanners.Code:
		steps := []adviceStep{{text: topic.Fix}, {text: "Run the scanner again to see that it passes", literal: f.Rule}}
		return advice{title: f.Title, steps: steps, effort: topic.Effort}
	case kind == scanners.Infrastructure:
		steps := []adviceStep{
			{text: topic.Fix},
			{text: "Preview the change, apply it, and scan again to see that it passes", literal: f.Rule},
		}
		return advice{title: f.Title, steps: steps, effort: topic.Effort}
	case scanners.KindOf(f.Scanner) == "": // A report that was taken in does not say which version has the fix.
		steps := []adviceStep{{text: "Upgrade the package to a version that is free of", literal: f.Rule}}
		return advice{title: f.Title, steps: steps, effort: topic.Effort}
	case f.Upgrade == nil:
		steps := []adviceStep{
			{text: "See whether your code reaches the flaw, and record that. It is described under", literal: f.Rule},
			{text: "If it does, replace or remove", literal: packageOf(f)},
		}
		title := fmt.Sprintf("Replace %s in %s, which has no fixed version", packageOf(f), f.File)
		return advice{title: title, steps: steps, effort: largeEffort}
	}
	return upgradeAdvice(topic, f)
}

// upgradeAdvice returns the advice for a vulnerability that an upgrade closes.
func upgradeAdvice(topic *controls.Topic, f scanners.Finding) advice {
	a := advice{title: "Upgrade " + f.Upgrade.Package, steps: upgradeSteps(f), effort: topic.Effort}
	if f.Upgrade.Version != "" {
		a.title += " to " + f.Upgrade.Version
	}
	a.title += " in " + f.File
	if f.Upgrade.Major {
		a.steps = append(a.steps, adviceStep{text: "This is a major version: read its changelog for what breaks."})
		a.effort++
	}
	a.steps = append(a.steps, adviceStep{text: "Run the tests, and scan again."})
	return a
}

// plainName matches text that is safe in a command which someone will paste into a shell.
var plainName = lazy.Regexp(`^[\w@][\w@./+-]*$`)

// upgradeSteps returns the steps that install a finding's upgrade. For npm they include the command, if that is safe.
func upgradeSteps(f scanners.Finding) []adviceStep {
	name, version := f.Upgrade.Package, f.Upgrade.Version
	if !scanners.IsNpmLockfile(f.File) || !plainName().MatchString(name+version) {
		return []adviceStep{
			{text: "With your package manager, raise the package to at least", literal: name + " " + version},
			{text: "Commit the new", literal: f.File},
		}
	}
	steps := []adviceStep{
		{text: "Go to the folder", literal: path.Dir(f.File)},
		{text: "Run", literal: "npm update " + name},
	}
	if version != "" {
		const otherwise = "If that is not enough, widen the range in package.json, " +
			"or upgrade what depends on it, until it is at least"
		steps = append(steps, adviceStep{text: otherwise, literal: version})
	}
	return steps
}
