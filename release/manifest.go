package main

import (
	"encoding/json"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
)

type object = map[string]any

// A setting is a field of Desktop's form, and the variable that it fills.
type setting struct {
	variable, title, description string
	initial                      any
}

var (
	readOnly = setting{"READ_ONLY", "Read only", "Turn this off to let Claude change files in those folders.", true}
	settings = map[string][]setting{
		"shell": {{"NETWORK", "Network", "Let commands reach the network.", false}},
		"app": {
			{"READ_ONLY", "Read only", "Turn this off to let Claude click, type and run scripts there.", true},
			{
				"DRAWBRIDGE_APP",
				"App",
				"Its name, if several run.",
				"",
			},
			{"DRAWBRIDGE_CDP", "Browser", "Its debugging port, to attach to that and to no app.", ""},
		},
		"compliance": {
			{
				"GH_TOKEN",
				"GitHub token",
				"To file tickets on GitHub.",
				"",
			},
			{"GITHUB_API_URL", "GitHub Enterprise address", "Leave it empty for github.com.", ""},
			{
				"JIRA_BASE_URL",
				"Jira address",
				"To file tickets in Jira Cloud.",
				"",
			},
			{"JIRA_EMAIL", "Jira email", "Of the token's account.", ""},
			{
				"JIRA_API_TOKEN",
				"Jira token",
				"An API token.",
				"",
			},
			{"JIRA_PROJECT_KEY", "Jira project", "Its key, such as SEC.", ""},
		},
	}
)

func manifest(bridge, version string) ([]byte, error) {
	form, env, args, own := object{}, object{}, []string{}, settings[bridge]
	if catalog.NeedsFolders(bridge) {
		form["folders"] = object{
			"type":        "directory",
			"title":       "Folders",
			"description": "The only folders that Claude can use.",
			"multiple":    true,
			"required":    true,
		}
		args, own = []string{"${user_config.folders}"}, append(own, readOnly)
	}
	for _, s := range own {
		key, kind := strings.ToLower(s.variable), map[bool]string{true: "string", false: "boolean"}[s.initial == ""]
		form[key] = object{
			"type":        kind,
			"title":       s.title,
			"description": s.description,
			"default":     s.initial,
			"sensitive":   strings.HasSuffix(key, "token"),
		}
		env[s.variable] = "${user_config." + key + "}"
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
		"user_config":      form,
		"compatibility":    object{"platforms": []string{"darwin", "win32", "linux"}},
		"server": object{"type": "binary", "entry_point": "darwin/" + name, "mcp_config": object{
			"command": "${__dirname}/darwin/" + name,
			"args":    args,
			"env":     env,
			"platform_overrides": object{
				"win32": object{"command": "${__dirname}/windows/" + name + ".exe"},
				"linux": object{"command": "${__dirname}/linux/" + name},
			},
		}},
	}, "", "  ")
}
