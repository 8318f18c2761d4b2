package main

import (
	"net/http"
	"net/http/httptest"
	"path"
	"path/filepath"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestTheModelIsFetchedUsedMendedAndRemoved(t *testing.T) {
	t.Parallel()
	folder := testkit.ModelFolder(t)
	hub := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, request *http.Request) {
		http.ServeFile(out, request, filepath.Join(folder, path.Base(request.URL.Path)))
	}))
	defer hub.Close()
	p := newPerson(t)
	p.env = append(p.env, "HF_ENDPOINT="+hub.URL)
	testkit.Contains(t, p.fails("model", "status"), "not installed")
	g := p.serve("--lazy", "--bridges=task,memory")
	testkit.Contains(t, g.OK("find_tools", object{"query": "to-do list"}), "drawbridge model get")

	testkit.Contains(t, p.runs("model", "get"), "Apache 2.0", "The model is in")
	found := g.OK("find_tools", object{"query": "discard a chore"})
	testkit.Equal(t, gjson.Get(found, "name").Str, "delete_task")
	g.Close()

	p.Write(p.State()+"/model/vocab.txt", "damaged")
	testkit.Contains(t, p.fails("doctor"), "vocab.txt has the wrong SHA-256", "drawbridge model get")
	p.runs("model", "get")
	testkit.Contains(t, p.runs("model", "status"), "sound")
	p.runs("model", "remove")
	p.Lacks(p.State() + "/model")
}
