package main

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

// bundle gives the body of an async function, so that await works at the top. It reads nothing but files.
func bundle(files map[string]string, entry string) (string, error) {
	resolve := func(args api.OnResolveArgs) (api.OnResolveResult, error) {
		if name := strings.TrimPrefix(args.Path, "node:"); modules[name] != "" {
			return api.OnResolveResult{Path: name, Namespace: "node"}, nil
		}
		wanted := path.Join(path.Dir(args.Importer), args.Path)
		for _, candidate := range []string{wanted, wanted + ".ts", wanted + ".js", strings.TrimSuffix(wanted, ".js") + ".ts", wanted + "/index.ts", wanted + "/index.js"} {
			if _, exists := files[candidate]; exists && strings.HasPrefix(args.Path, ".") {
				return api.OnResolveResult{Path: candidate, Namespace: "skill"}, nil
			}
		}
		return api.OnResolveResult{}, fmt.Errorf(
			"%q is not available: a skill can import only its own files, and fs for reading",
			args.Path,
		)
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
		Plugins: []api.Plugin{{Name: "skill", Setup: func(build api.PluginBuild) {
			build.OnResolve(api.OnResolveOptions{Filter: ".*"}, resolve)
			build.OnLoad(api.OnLoadOptions{Filter: ".*"}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
				if args.Namespace == "node" {
					return api.OnLoadResult{Contents: new(modules[args.Path])}, nil
				}
				return api.OnLoadResult{Contents: new(files[args.Path]), Loader: loaders[path.Ext(args.Path)]}, nil
			})
		}}},
	})
	var problems []error
	for _, problem := range built.Errors {
		if at := problem.Location; at != nil {
			problem.Text = fmt.Sprintf("%s:%d: %s", strings.TrimPrefix(at.File, "skill:"), at.Line, problem.Text)
		}
		problems = append(problems, errors.New(problem.Text))
	}
	if problems != nil {
		return "", errors.Join(problems...)
	}
	return "'use strict';" + string(built.OutputFiles[0].Contents), nil
}
