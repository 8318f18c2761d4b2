package redact

import (
	"strings"
	"testing"
)

func TestSecretsAreMasked(t *testing.T) {
	filler := strings.Repeat("Ab1", 12) // built here, so that no scanner takes this file for a leak
	for text, want := range map[string]string{
		"key AKIA" + strings.Repeat("Q", 16) + " end": "key [REDACTED] end",
		"ghp_" + filler + " and sk-ant-" + filler:     "[REDACTED] and [REDACTED]",
		"xoxb-" + filler: "[REDACTED]",
		"eyJ" + filler + "." + filler + "." + filler:       "[REDACTED]",
		"curl -H 'Authorization: Bearer " + filler + "' x": "curl -H 'Authorization: Bearer [REDACTED]' x",
		"postgres://sam:p@ss@db/x":                         "postgres://sam:[REDACTED]@db/x",
		"curl -u sam:hunter2 x":                            "curl -u sam:[REDACTED] x",
		"DB_PASSWORD=hunter2 AWS_SECRET_ACCESS_KEY='a b' make": "DB_PASSWORD=[REDACTED] " +
			"AWS_SECRET_ACCESS_KEY=[REDACTED] make",
		`{"apiKey": "abc", "name": "x"}`:                              `{"apiKey": [REDACTED], "name": "x"}`,
		"login --auth-token abc --verbose":                            "login --auth-token [REDACTED] --verbose",
		"a -----BEGIN RSA PRIVATE" + " KEY-----\n" + filler + "\ncut": "a [REDACTED]",
	} {
		if got := String(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestOrdinaryTextIsKept(t *testing.T) {
	for _, text := range []string{
		"/home/sam/src/tokenizer/keys.go", "https://example.com:8080/a@b", "task-management-and-planning-notes.md",
		"git commit -m 'reset the password form'", strings.Repeat("0f", 32),
	} {
		if got := String(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}
