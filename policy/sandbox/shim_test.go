package sandbox

import (
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

func TestAProgramBehindOneOfNpmsBatchFilesIsStartedItself(t *testing.T) {
	w := testkit.NewWorld(t)
	p := policy.New(policy.Settings{Home: w.State(), AllowedPaths: []string{w.Dir}})
	shim := w.Write(w.Home+"/my npm/claude.cmd", "@ECHO off\r\n\"%dp0%\\node_modules\\claude\\claude.exe\"   %*\r\n")
	testkit.Equal(t, behindShim(p, shim), []string{w.Write(w.Home+"/my npm/node_modules/claude/claude.exe", "")})

	w.Write(shim, "\"%dp0%\\..\\..\\project\\writable.exe\" %*\r\n")
	testkit.Equal(t, behindShim(p, shim), []string{shim})
}
