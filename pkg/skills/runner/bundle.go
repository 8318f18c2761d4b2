package runner

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
)

// modules stand in for the only parts of Node that a skill has.
var modules = map[string]string{
	"fs": `export const readFileSync = path => drawbridgeRead(path)
		export const promises = {readFile: async path => drawbridgeRead(path)}
		export default {readFileSync, promises}`,
	"fs/promises": `export const readFile = async path => drawbridgeRead(path)
		export default {readFile}`,
}

// loaders say how esbuild reads a file, by its extension.
var loaders = map[string]api.Loader{
	".ts":   api.LoaderTS,
	".mts":  api.LoaderTS,
	".js":   api.LoaderJS,
	".mjs":  api.LoaderJS,
	".cjs":  api.LoaderJS,
	".json": api.LoaderJSON,
	".txt":  api.LoaderText,
	".md":   api.LoaderText,
}

// bundle joins the entry file and all that it imports into the body of an async function, so that await works at the
// top. It reads only from files, and never from the disk.
func bundle(files map[string]string, entry string) (string, error) {
	setup := func(build api.PluginBuild) {
		build.OnResolve(api.OnResolveOptions{Filter: ".*"}, sources(files).resolve)
		build.OnLoad(api.OnLoadOptions{Filter: ".*"}, sources(files).load)
	}
	built := api.Build(api.BuildOptions{
		Stdin: &api.StdinOptions{
			Contents:   fmt.Sprintf("import * as skill from './%s'; globalThis.drawbridgeSkill = skill", entry),
			Sourcefile: "start",
		},
		Bundle:      true,
		Format:      api.FormatESModule,
		Platform:    api.PlatformNeutral,
		Target:      api.ES2022,
		LogLevel:    api.LogLevelSilent,
		TsconfigRaw: "{}",
		Define:      map[string]string{"import.meta": "{}"},
		Plugins:     []api.Plugin{{Name: "skill", Setup: setup}},
	})
	if len(built.Errors) > 0 {
		return "", joinProblems(built.Errors)
	}
	return "'use strict';" + string(built.OutputFiles[0].Contents), nil
}

// sources are the texts of a skill's files, by their paths with forward slashes.
type sources map[string]string

// resolve finds what an import names: one of modules, or a file of the skill, whose extension may be left out.
func (s sources) resolve(args api.OnResolveArgs) (api.OnResolveResult, error) {
	if name := strings.TrimPrefix(args.Path, "node:"); modules[name] != "" {
		return api.OnResolveResult{Path: name, Namespace: "node"}, nil
	}
	wanted := path.Join(path.Dir(args.Importer), args.Path)
	candidates := []string{
		wanted, wanted + ".ts", wanted + ".js", strings.TrimSuffix(wanted, ".js") + ".ts",
		wanted + "/index.ts", wanted + "/index.js",
	}
	for _, candidate := range candidates {
		if _, exists := s[candidate]; exists && strings.HasPrefix(args.Path, ".") {
			return api.OnResolveResult{Path: candidate, Namespace: "skill"}, nil
		}
	}
	return api.OnResolveResult{}, fmt.Errorf(
		"%q is not available: a skill can import only its own files, and fs for reading", args.Path)
}

// load returns the text of what resolve has found.
func (s sources) load(args api.OnLoadArgs) (api.OnLoadResult, error) {
	if args.Namespace == "node" {
		return api.OnLoadResult{Contents: new(modules[args.Path])}, nil
	}
	return api.OnLoadResult{Contents: new(s[args.Path]), Loader: loaders[path.Ext(args.Path)]}, nil
}

// joinProblems returns one error with a line for each of esbuild's messages, which names the file and the line.
func joinProblems(messages []api.Message) error {
	var problems []error
	for _, message := range messages {
		text := message.Text
		if at := message.Location; at != nil {
			text = fmt.Sprintf("%s:%d: %s", strings.TrimPrefix(at.File, "skill:"), at.Line, text)
		}
		problems = append(problems, errors.New(text))
	}
	return errors.Join(problems...)
}
