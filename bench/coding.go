package main

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

// A coder is a server that does the coding tasks. Its key stands for it in their script.
type coder struct {
	key string
	server
}

func coders() []coder {
	serena := func(name, agentInterface string) server {
		return server{
			name: name, env: []string{"SERENA_USAGE_REPORTING=false"},
			command: func(folders []string) []string {
				return []string{
					os.Getenv(
						"BENCH_SERENA",
					),
					"start-mcp-server",
					"--project",
					folders[0],
					"--agent-interface",
					agentInterface,
				}
			},
		}
	}
	ours := server{
		name: "Drawbridge", env: []string{"READ_ONLY=false"},
		command: func(folders []string) []string {
			return []string{"drawbridge", "serve", folders[0], "--bridges", "filesystem,search,shell"}
		},
	}
	return []coder{
		{"drawbridge", ours}, {"commander", desktopCommander}, {"claude", claudeServe},
		{"serena", serena("Serena, tools", "tools")}, {"repl", serena("Serena, REPL", "repl")},
	}
}

// A cost is what a task puts into a chat: calls, and the bytes of their arguments and of their replies' text.
type cost struct {
	task         string
	calls, bytes int
}

// codingTasks prints what each task costs through each server.
func codingTasks(scratch string) error {
	script, err := os.ReadFile("bench/testdata/coding.txt")
	if err != nil {
		return err
	}
	heading := "| Coding: calls, bytes |"
	var lines []string
	for _, c := range coders() {
		costs, err := c.work(scratch, string(script))
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		total := cost{task: "All, in one chat"}
		for _, one := range costs {
			total.calls, total.bytes = total.calls+one.calls, total.bytes+one.bytes
		}
		heading += " " + c.name + " |"
		for i, one := range append(costs, total) {
			if i == len(lines) {
				lines = append(lines, "| "+one.task+" |")
			}
			lines[i] += fmt.Sprintf(" %d, %d |", one.calls, one.bytes)
		}
	}
	fmt.Printf("\n%s\n|---%s|\n%s\n", heading, strings.Repeat("|--:", len(coders())), strings.Join(lines, "\n"))
	return nil
}

var serenaSession = regexp.MustCompile("session id is `(\\w+)`")

// work does the script's tasks in a new copy of the project. The first cost includes the tool list and the
// instructions.
func (c coder) work(scratch, script string) (costs []cost, err error) {
	c.beside = makeCodingProject
	c.env = append(c.env, "PATH="+os.Getenv("BENCH_PYTHON")+"/bin:"+os.Getenv("PATH"), "SHELL=/bin/sh")
	s, err := newSubject(c.server, scratch, "")
	if err != nil {
		return nil, err
	}
	defer s.stop()
	var wanted, replies, session string
	for line := range strings.Lines(script + "task\n") {
		key, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch key {
		case "task":
			if !strings.Contains(replies, wanted) {
				return nil, fmt.Errorf("%q is not in %.600s", wanted, replies)
			}
			name, text, _ := strings.Cut(rest, " |")
			costs, wanted, replies = append(costs, cost{task: name}), strings.TrimSpace(text), ""
		case "check":
			if err := s.shell(rest); err != nil {
				return nil, fmt.Errorf("%w, after %.600s", err, replies)
			}
		case c.key:
			tool, arguments, _ := strings.Cut(strings.ReplaceAll(rest, "{session}", session), " ")
			raw, _, err := s.request("tools/call", object{"name": tool, "arguments": json.RawMessage(arguments)})
			if err != nil || gjson.GetBytes(raw, "isError").Bool() {
				return nil, errors.Join(err, fmt.Errorf("%s answered %.300s", tool, raw))
			}
			text := gjson.GetBytes(raw, "content.0.text").Str
			if found := serenaSession.FindStringSubmatch(text); found != nil {
				session = found[1]
			}
			replies += text
			costs[len(costs)-1].calls++
			costs[len(costs)-1].bytes += len(tool) + len(arguments) + len(text)
		}
	}
	costs[0].bytes += s.toolListSize + s.instructionsSize
	return costs[:len(costs)-1], nil
}

// shell runs a line in the subject's work folder.
func (s *subject) shell(line string) error {
	cmd := exec.Command("sh", "-c", line)
	cmd.Dir = s.work
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", line, err, output)
	}
	return nil
}

// makeCodingProject makes a repository of toolz, with instructions, a notebook, and a bug in its last commit.
func makeCodingProject(s *subject) ([]string, error) {
	noise := image.NewNRGBA(image.Rect(0, 0, 170, 170))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Pix)
	var plot bytes.Buffer
	if err := png.Encode(&plot, noise); err != nil {
		return nil, err
	}
	cell := func(source string, outputs ...object) object {
		return object{
			"cell_type": "code", "execution_count": 1, "metadata": object{}, "outputs": append([]object{}, outputs...),
			"source": strings.SplitAfter(source, "\n"),
		}
	}
	data := object{"image/png": base64.StdEncoding.EncodeToString(plot.Bytes()), "text/plain": "<Figure>"}
	notebook, _ := json.MarshalIndent(
		object{"metadata": object{}, "nbformat": 4, "nbformat_minor": 4, "cells": []object{
			cell("from toolz import frequencies\nsizes = frequencies(map(len, words))"),
			cell("plt.hist(sizes, bins=10)", object{"output_type": "display_data", "metadata": object{}, "data": data}),
		}},
		"",
		" ",
	)
	const serenaConfig = "web_dashboard: false\nprojects: []\n" +
		"ls_specific_settings: {python: {ls_path: pyright-langserver}}\n"
	return nil, errors.Join(
		putFile(filepath.Join(s.home, ".serena", "serena_config.yml"), serenaConfig),
		putFile(filepath.Join(s.work, "sizes.ipynb"), string(notebook)),
		putFile(filepath.Join(s.work, "AGENTS.md"), "Keep the docstrings' examples true. Add no dependency.\n"),
		putFile(filepath.Join(s.work, "pyproject.toml"), "[tool.pytest.ini_options]\ntestpaths = [\"toolz\"]\n"),
		putFile(filepath.Join(s.work, ".gitignore"), "__pycache__\n.serena\n"),
		s.shell(`cp -r "$BENCH_PYTHON"/lib/python3.12/site-packages/toolz . && `+commitAll),
		s.shell(`sed -i 's/return seq\[-n:]/return seq[:n]/' toolz/itertoolz.py && `+commitAll),
	)
}

// commitAll is a line that commits all the files in its folder, in a new repository if need be.
const commitAll = "git init -q && git add . && " +
	"git -c gc.auto=0 -c user.name=Bench -c user.email=bench@example.com commit -qm Work"

// mapSuite times what a model asks first of a large project, in a new bridge and again in the same one.
func mapSuite() suite {
	const target = 10
	again, first := searchBridge, searchBridge
	again.name, first.name = "Again", "The first time"
	s := suite{name: "orienting in Go's source", servers: []server{again, first}}
	for _, c := range []call{{"code_analysis", object{"action": "map"}}, {"get_project_info", object{}}} {
		s.rows = append(s.rows, row{
			name: "`" + c.tool + "`", unit: "ms", target: target, samples: 1,
			prepare: func(s *subject) (sampler, error) {
				err := s.shell("[ -d .git ] || { cp -r '" + s.goSource + "'/. . && sleep 1 && " + commitAll + "; }")
				return func() (float64, error) {
					if s.name == again.name {
						return millis(s.do(c, "Most used symbols"))
					}
					fresh, err := s.start()
					if err != nil {
						return 0, err
					}
					defer fresh.close()
					return millis(fresh.do(c, "Most used symbols"))
				}, err
			},
		})
	}
	return s
}
