package secrets

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners/wire"
)

func TestServeAnswersEachPieceUnderTheRepositorysConfig(t *testing.T) {
	token := "ghp_" + writer{rand.New(rand.NewPCG(5, 6))}.from(letters+digits, 36)
	for _, c := range []struct{ config, problem, want string }{
		{want: "github-pat:7 "},
		{config: "[[rules]]\nid = 'badge'\nregex = 'badge \\d+'", want: "github-pat:7 .gitleaks.toml,badge:8 "},
		{config: "[[rules", problem: "it is not a valid config, so it was not used", want: "github-pat:7 "},
	} {
		var input, output bytes.Buffer
		encoder := gob.NewEncoder(&input)
		testkit.Check(t, encoder.Encode(wire.Setup{Config: c.config}))
		piece := wire.Piece{Number: 3, Path: "a.txt", Text: []byte(token + "\nbadge 12\n"), FirstLine: 7}
		testkit.Check(t, encoder.Encode(piece))
		testkit.Check(t, Serve(&input, &output))
		testkit.Omits(t, output.String(), token)

		var ready wire.Ready
		var verdict wire.Verdict
		decoder := gob.NewDecoder(&output)
		testkit.Check(t, decoder.Decode(&ready))
		testkit.Check(t, decoder.Decode(&verdict))
		var got []string
		for _, leak := range verdict.Leaks {
			got = append(got, fmt.Sprintf("%s:%d %s", leak.Rule, leak.Line, leak.Waiver))
		}
		testkit.Equal(t, ready.ConfigProblem, c.problem)
		testkit.Equal(t, verdict.Number, 3)
		testkit.Equal(t, strings.Join(got, ","), c.want)
	}
}
