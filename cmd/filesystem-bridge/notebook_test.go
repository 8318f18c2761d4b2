package main

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/bridgetest"
)

// plot returns, in base64, a PNG of noise that takes about 150 kB.
func plot(t *testing.T) string {
	t.Helper()
	noise := image.NewNRGBA(image.Rect(0, 0, 200, 190))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Pix)
	var file bytes.Buffer
	testkit.Check(t, png.Encode(&file, noise))
	return base64.StdEncoding.EncodeToString(file.Bytes())
}

func codeCell(source string, outputs ...args) args {
	return args{
		"cell_type": "code", "execution_count": 1, "metadata": args{"tags": []string{"kept"}},
		"outputs": append([]args{}, outputs...), "source": strings.SplitAfter(source, "\n"),
	}
}

func shown(data args) args {
	return args{"output_type": "display_data", "metadata": args{}, "data": data}
}

// notebookOf returns a notebook as Jupyter lays it out, but with <, > and & escaped, which an edit must leave so.
func notebookOf(minor int, cells ...args) string {
	for i, cell := range cells {
		if minor >= 5 {
			cell["id"] = fmt.Sprint("cell-", i)
		}
	}
	metadata := args{"kernelspec": args{"name": "python3", "display_name": "Python"}}
	whole := args{"cells": append([]args{}, cells...), "metadata": metadata, "nbformat": 4, "nbformat_minor": minor}
	encoded, _ := json.MarshalIndent(whole, "", " ")
	return string(encoded) + "\n"
}

// sourcesByNbformat has nbformat validate some notebooks strictly, and returns the texts of each one's cells.
func sourcesByNbformat(t *testing.T, paths ...string) (sources [][]string) {
	t.Helper()
	python := os.Getenv("NBFORMAT_PYTHON")
	if python == "" {
		testkit.Unavailable(t, "nbformat is not installed; set NBFORMAT_PYTHON as use_nbformat in .ci/tools does")
	}
	const script = `import json, pathlib, sys, warnings, nbformat
warnings.simplefilter("error")
notebooks = [json.loads(pathlib.Path(path).read_bytes()) for path in sys.argv[1:]]
for notebook in notebooks:
    nbformat.validate(notebook)
print(json.dumps([["".join(cell["source"]) for cell in notebook["cells"]] for notebook in notebooks]))`
	output, err := exec.Command(python, append([]string{"-c", script}, paths...)...).CombinedOutput()
	if err != nil || json.Unmarshal(output, &sources) != nil {
		t.Fatalf("nbformat says %v: %s", err, output)
	}
	return sources
}

func TestANotebookIsReadByCellWithItsPlots(t *testing.T) {
	b, picture := bridgetest.New(t), args{"image/png": plot(t), "text/plain": "<Figure>"}
	b.Write("a.ipynb", notebookOf(5,
		args{"cell_type": "markdown", "metadata": args{}, "source": "# Sales"},
		codeCell("import plots\nplots.draw()", shown(picture)),
		codeCell("count()", args{"output_type": "stream", "name": "stdout", "text": strings.Repeat("1%\r100%\n", 500)}),
		codeCell("1/0", args{"output_type": "error", "traceback": []string{"\x1b[31mZeroDivisionError\x1b[0m"}}),
		codeCell("widget", shown(args{"text/html": "<b>", "text/plain": "<HTML object>"})),
	))
	text := b.OK("read_file", at("a.ipynb"))
	testkit.Contains(
		t,
		text,
		"1\t[cell 1, markdown]\n2\t# Sales\n3\t[cell 2, code]\n4\timport plots\n5\tplots.draw()\n6\t[image]\n",
		"\t100%\n",
		"[480 lines are left out",
		"\tZeroDivisionError\n",
		"[output as text/html",
	)
	testkit.Equal(t, len(text) < 1000, true)
	testkit.Equal(t, b.Picture("read_file", at("a.ipynb")).Bounds().Dx(), 200)
	testkit.Equal(t, len(b.Try("read_file", with(at("a.ipynb"), "offset", 7)).Content), 1)
	testkit.Contains(t, b.OK("read_file", with(at("a.ipynb"), "as", "source")), `"cell_type": "markdown"`)
	testkit.Contains(t, b.OK("read_multiple_files", args{"paths": []string{"a.ipynb"}}), "4\timport plots")

	// A page ends before the plot that a reply has no room for.
	b.Write("many.ipynb", notebookOf(4, codeCell("a", slices.Repeat([]args{shown(picture)}, 6)...)))
	first := b.Try("read_file", at("many.ipynb"))
	testkit.Equal(t, len(first.Content), 1+4)
	testkit.Contains(t, first.Text(), "continue with offset=7]")
	testkit.Equal(t, len(b.Try("read_file", with(at("many.ipynb"), "offset", 7)).Content), 1+2)

	b.Write("merged.ipynb", "<<<<<<< HEAD\n{}")
	testkit.Contains(t, b.OK("read_file", at("merged.ipynb")), "because it is not valid JSON", "1\t<<<<<<< HEAD")
}

func TestANotebookIsEditedByItsCellsText(t *testing.T) {
	b := bridgetest.New(t)
	printed := args{"output_type": "stream", "name": "stdout", "text": "only printed\n"}
	before := notebookOf(5, codeCell("if a < b:\n    print(a)\nx = 1", printed), codeCell("x = 1"))
	b.Write("a.ipynb", before)
	diff := b.OK("edit_file", edit("a.ipynb", "print(a)\nx", "print(\"a\\n\")\ny = 2\nx"))
	testkit.Contains(t, diff, "+    print(\"a\\n\")\n+y = 2\n")
	b.Holds("a.ipynb", strings.Replace(before, `print(a)\n",`, `print(\"a\\n\")\n",`+"\n    "+`"y = 2\n",`, 1))
	b.OK("undo_change", nil)

	for old, words := range map[string]string{
		"x = 1": "in the cells [1 2]", "only printed": "not within the text of one cell", "print(b)": "print(a)",
		`"nbformat": 4`: "would be no notebook", "a": "in cell 1, oldText matches in 2 places",
	} {
		b.Fails("edit_file", edit("a.ipynb", old, `"`), words)
	}
	b.Fails("write_file", write("a.ipynb", "[cell 1, code]\nx = 2"), "would be no notebook")
	b.Fails("write_file", with(write("a.ipynb", "x"), "append", true), "edit_cells")
	b.Holds("a.ipynb", before)
	b.OK("edit_file", edit("a.ipynb", `"display_name": "Python"`, `"display_name": "Mine"`))
	testkit.Equal(t, sourcesByNbformat(t, b.Path("a.ipynb"))[0][1], "x = 1")
}

func TestCellsAreNumberedAsBeforeTheCall(t *testing.T) {
	b := bridgetest.New(t)
	cells := func(edits ...args) args { return args{"path": "new/a.ipynb", "edits": edits} }
	add := func(text string) args { return args{"action": "add", "text": text} }
	b.Fails("edit_cells", cells(args{"action": "remove", "cell": 1}), "does not exist", "no cell 1")
	testkit.Contains(t, b.OK("edit_cells", cells(add("a"), add("b"), add("c"))), "with 3 cells")
	b.OK("edit_cells", cells(
		args{"action": "remove", "cell": 1}, with(add("first"), "cell", 0), with(add("after a"), "cell", 1),
		args{"action": "replace", "cell": 3, "type": "markdown", "text": "# C"}, add("last"),
	))
	b.Fails("edit_cells", cells(args{"action": "remove"}), "needs cell")
	b.Fails("edit_cells", cells(args{"action": "replace", "cell": 1}), "needs text")
	b.Fails("edit_cells", cells(args{"action": "remove", "cell": 1}, args{"action": "remove", "cell": 1}), "twice")
	b.Fails("edit_cells", with(cells(add("a")), "path", "a.py"), "no .ipynb file")
	testkit.Equal(t, sourcesByNbformat(t, b.Path("new/a.ipynb"))[0], []string{"first", "after a", "b", "# C", "last"})
}

func TestRandomEditsLeaveValidNotebooks(t *testing.T) {
	b, random := bridgetest.New(t), rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "\n", "\"", "\\", "é🙂", "\r\n", "\t", "\x00", "</script>", "],", "\u2028"}
	text := func() (made string) {
		for range random.IntN(6) {
			made += pieces[random.IntN(len(pieces))]
		}
		return made
	}
	layouts := []func(string) string{
		func(saved string) string { return saved },
		func(saved string) string { return "\uFEFF" + strings.ReplaceAll(saved, "\n", "\r\n") },
		func(saved string) string { return strings.ReplaceAll(saved, "\n", "") },
	}
	var paths []string
	var want [][]string
	for round := range 24 {
		sources := []string{"one", "two"}
		saved := layouts[round%3](
			notebookOf(4+round%2, codeCell("one", shown(args{"text/plain": "1"})), codeCell("two")),
		)
		path := b.Write(fmt.Sprint(round, ".ipynb"), saved)
		change := func(e args) { b.OK("edit_cells", args{"path": path, "edits": []args{e}}) }
		change(args{"action": "add", "cell": round % 3, "text": text()})
		change(args{"action": "remove", "cell": round%3 + 1})
		b.Holds(path, saved)
		for range 5 {
			kind, source := []string{"code", "markdown", "raw"}[random.IntN(3)], text()
			switch at := random.IntN(len(sources) + 1); {
			case at == 0 || random.IntN(3) == 0:
				change(args{"action": "add", "cell": at, "type": kind, "text": source})
				sources = slices.Insert(sources, at, source)
			case random.IntN(2) == 0:
				change(args{"action": "remove", "cell": at})
				sources = slices.Delete(sources, at-1, at)
			default:
				change(args{"action": "replace", "cell": at, "type": kind, "text": source})
				sources[at-1] = source
			}
		}
		paths, want = append(paths, path), append(want, sources)
	}
	testkit.Equal(t, sourcesByNbformat(t, paths...), want)
}
