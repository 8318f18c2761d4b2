package main

import (
	"encoding/json"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
)

type object = map[string]any

// A formField is a field of the form that Desktop shows for a bundle, and the variable that it fills.
type formField struct {
	variable, title, help string
	// isSwitch makes it a check box, and isOn ticks that at first. Otherwise it takes text, and is empty at first.
	isSwitch, isOn bool
}

// definition returns the field as a manifest describes it.
func (f formField) definition() object {
	field := object{
		"type": "string", "title": f.title, "description": f.help, "default": "",
		"sensitive": strings.HasSuffix(f.variable, "TOKEN"),
	}
	if f.isSwitch {
		field["type"], field["default"] = "boolean", f.isOn
	}
	return field
}

func readOnlyField(help string) formField {
	return formField{variable: "READ_ONLY", title: "Read only", help: help, isSwitch: true, isOn: true}
}

// extraFields holds the fields that some bridges have beyond their folders.
var extraFields = map[string][]formField{
	"shell": {{
		variable: "NETWORK", title: "Network",
		help: "Leave it empty to be asked about each host that a command wants. true allows all, and false none.",
	}},
	"app": {
		readOnlyField("Turn this off to let Claude click, type and run scripts there."),
		{variable: "DRAWBRIDGE_APP", title: "App", help: "Its name, if several run."},
		{variable: "DRAWBRIDGE_CDP", title: "Browser", help: "Its debugging port, to attach to that and to no app."},
	},
	"compliance": {
		{variable: "GH_TOKEN", title: "GitHub token", help: "To file tickets on GitHub."},
		{variable: "GITHUB_API_URL", title: "GitHub Enterprise address", help: "Leave it empty for github.com."},
		{variable: "JIRA_BASE_URL", title: "Jira address", help: "To file tickets in Jira Cloud."},
		{variable: "JIRA_EMAIL", title: "Jira email", help: "Of the token's account."},
		{variable: "JIRA_API_TOKEN", title: "Jira token", help: "An API token."},
		{variable: "JIRA_PROJECT_KEY", title: "Jira project", help: "Its key, such as SEC."},
	},
}

// privacyPolicies are those of the outside services to which a bridge can send the person's data.
var privacyPolicies = map[string][]string{"compliance": {
	"https://docs.github.com/site-policy/privacy-policies/github-general-privacy-statement",
	"https://www.atlassian.com/legal/privacy-policy",
	"https://policies.google.com/privacy", // OSV is Google's.
}}

// manifest returns the manifest.json of a bridge's bundle.
func manifest(bridge, version string) ([]byte, error) {
	form, env := object{}, object{}
	args := []string{}
	fields := extraFields[bridge]
	if catalog.NeedsFolders(bridge) {
		form["folders"] = object{
			"type":        "directory",
			"title":       "Folders",
			"description": "The only folders that Claude can use.",
			"multiple":    true,
			"required":    true,
		}
		args = []string{"${user_config.folders}"}
		fields = append(fields, readOnlyField("Turn this off to let Claude change files in those folders."))
	}
	for _, field := range fields {
		key := strings.ToLower(field.variable)
		form[key] = field.definition()
		env[field.variable] = "${user_config." + key + "}"
	}
	name := bridge + "-bridge"
	return json.MarshalIndent(object{
		"manifest_version": "0.3",
		"name":             name,
		"display_name":     "Drawbridge " + bridge,
		"version":          version,
		"description":      catalog.Named(bridge).Description,
		"author":           object{"name": "Drawbridge"},
		"license":          "MIT",
		"tools_generated":  true,
		"privacy_policies": append([]string{}, privacyPolicies[bridge]...),
		"user_config":      form,
		"compatibility":    object{"platforms": []string{"darwin", "win32", "linux"}},
		"server": object{"type": "binary", "entry_point": "darwin/" + name, "mcp_config": object{
			"command": "/bin/sh",
			"args":    clients.BundleArgs("${__dirname}/darwin/"+name, args...),
			"env":     env,
			"platform_overrides": object{
				"win32": object{"command": "${__dirname}/windows/" + name + ".exe", "args": args},
				"linux": object{"args": clients.BundleArgs("${__dirname}/linux/"+name, args...)},
			},
		}},
	}, "", "  ")
}
