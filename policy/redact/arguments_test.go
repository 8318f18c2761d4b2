package redact

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestSecretsInCommandLinesAreMasked(t *testing.T) {
	placeholder := regexp.MustCompile(`PW\b`)
	// Each must come out with the mask in the place of PW.
	for _, line := range []string{
		"mysql -u root -pPW shop",
		"sudo docker exec db /usr/bin/mysqldump -pPW shop > dump.sql",
		"sshpass -p PW ssh -p 22 host",
		"sshpass -pPW scp -p a host:",
		"sshpass -p 'PW' ssh host",
		"docker login -u sam -p PW registry.example",
		"redis-cli -h db \\\n  -a PW ping",
		"unzip -P PW a.zip",
		"7z x -pPW a.7z",
		"openssl rsa -passin PW -in a.pem",
		"keytool -list -storepass PW",
		"gh secret set NAME --body PW",
		"curl --user=sam:PW https://example.com",
		"tool --api-key PW --verbose",
		"tool -password PW",
		"tool --db-pass PW",
		"aws configure set aws_secret_access_key PW",
		"npm config set //registry.example/:_authToken PW",
		"echo PW | docker login",
		"echo -n \"PW\" | base64 -d | docker login -u sam --password-stdin",
		"printf '%s' PW |\n  gh auth login --with-token",
		"echo PW | sudo -S make install",
		"echo PW | chpasswd",
		"docker login --password-stdin <<< PW",
		"docker login --password-stdin <<'END'\nPW\nEND\necho done",
		"cat <<END | docker login --password-stdin\nPW\nEND",
		"cat > .env <<EOF\nDB_HOST=db\nDB_PASS=PW\nEOF",
		"bash <<EOF\nmysql -pPW\nEOF",
		`ssh host "bash -c 'mysql -pPW shop'"`,
		"x=$(mysql -pPW -e 'select 1')",
		"# don't look\nmysql -pPW # it's fine",
		"MYSQL_PWD=PW SSHPASS=PW STRIPE_KEY=PW REDISCLI_AUTH=PW make",
		"Server=db;Uid=sam;Pwd=PW;",
		"smtpPass: PW",
		"https://example.com/?user=sam&token=PW&page=2",
		"psql -c \"ALTER USER sam WITH PASSWORD 'PW'\"",
		"CREATE USER sam IDENTIFIED BY 'PW';",
		"machine example.com login sam password PW",
		`["--api-key","PW"]`,
		"[\n  \"mysql\",\n  \"-pPW\"\n]",
		"subprocess.run(['sshpass', '-p', 'PW', 'ssh'])",
	} {
		given, want := placeholder.ReplaceAllString(line, "hunter2"), placeholder.ReplaceAllString(line, Mask)
		if got := String(given); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		if got := String(want); got != want {
			t.Errorf("masking %q again gave %q", want, got)
		}
	}
}

func TestAllOfAnOddSecretIsMasked(t *testing.T) {
	for _, line := range []string{
		`mysql -p'one two' shop`,
		`mysql -pone\ two shop`,
		`tool --password=one,two`,
		`tool "--password=one two"`,
		`{"password": "one\"two"}`,
		`curl -d "{\"password\": \"one two\"}"`,
		`env["API_TOKEN"] = "one two"`,
		`password := "one two"`,
		`curl -H 'Cookie: a=one; b=two'`,
		`PASSWORD="one`,
	} {
		testkit.Omits(t, String(line), "one", "two")
	}
}

func TestInnocentCommandsAreKept(t *testing.T) {
	for _, line := range []string{
		"mkdir -p x", "ssh -p 22 host", "cp -pr a b", "mysql -p shop", "mysql -P3306 -h db; mkdir -p x",
		"sshpass -e ssh -p 22 host", "docker run -p 80:80 nginx", "docker run --name mysql -p3306:3306 mysql",
		"docker run --name mongo -p 27017:27017 mongo", "ssh login -p 22", "docker login --password-stdin registry",
		"PASSED=3", "PASS=3 FAIL=0", "--- PASS: TestX", "bypass=cache", "PWD=/home/sam OLDPWD=x", "max_tokens=500",
		"sort --key=2 -u a.txt", "primary_key=id", "CACHE_KEY=linux", "auth: true", "auth:\n  kind: basic",
		"echo hello | grep login", "echo hello | sudo tee a.txt", "echo hello; docker login", "echo a || docker login",
		"pg_dump --no-password shop", "tool --token-file a.txt", "tool --password --verbose", "token::Kind",
		"git push -u origin main", "pip install -u https://example.com/a", "set -e; cat token notes",
		"openssl req -key server.pem -keyout new.pem",
	} {
		if got := String(line); got != line {
			t.Errorf("%q became %q", line, got)
		}
	}
}

func TestArgs(t *testing.T) {
	given := []string{"tool", "--api-key", "a b", "--token=c d", "-u", "sam:e", "sh", "-c", "mysql -pf", "-p", "22"}
	testkit.Equal(t, Args(given), []string{
		"tool", "--api-key", Mask, "--token=" + Mask, "-u", "sam:" + Mask, "sh", "-c", "mysql -p" + Mask, "-p", "22",
	})
	testkit.Equal(t, given[2], "a b")
}

func TestValue(t *testing.T) {
	for given, want := range map[string]string{
		`{"args":["--api-key","abc"]}`:                 `{"args":["--api-key","[REDACTED]"]}`,
		`{"args":["-pabc"],"command":"mysql"}`:         `{"args":["-p[REDACTED]"],"command":"mysql"}`,
		`{"command":"docker login","stdin":"abc"}`:     `{"command":"docker login","stdin":"[REDACTED]"}`,
		`{"env":{"DB_PASS":"abc","PASSED":"3"}}`:       `{"env":{"DB_PASS":"[REDACTED]","PASSED":"3"}}`,
		`{"Authorization":["abc"],"password":1234}`:    `{"Authorization":["[REDACTED]"],"password":"[REDACTED]"}`,
		`[["Set-Cookie","abc"],["src/token","lexer"]]`: `[["Set-Cookie","[REDACTED]"],["src/token","lexer"]]`,
		`{"key":"Enter","token_count":5,"x":[1,null]}`: `{"key":"Enter","token_count":5,"x":[1,null]}`,
	} {
		var decoded any
		testkit.Check(t, json.Unmarshal([]byte(given), &decoded))
		got, err := json.Marshal(Value(decoded, String))
		testkit.Check(t, err)
		testkit.Equal(t, string(got), want)
	}
}

func TestACutExposesNoHalfOfASecret(t *testing.T) {
	testkit.Equal(t, Clip("echo hunter2 | docker login", 9), "echo [RED…")
	testkit.Equal(t, Clip("aé", 2), "a…")
	testkit.Equal(t, Clip("aé", 3), "aé")
}

func FuzzString(f *testing.F) {
	f.Add("echo 'a b' | docker login -p\"c\" <<< d <<E\nf\nE\n[\"--token\", \"g\"] pass=\\\"h")
	f.Fuzz(func(t *testing.T, text string) {
		if masked := String(text); masked != text && !strings.Contains(masked, Mask) {
			t.Errorf("%q became %q, with no mask", text, masked)
		}
		Args(strings.Fields(text))
	})
}

func BenchmarkOrdinaryText(b *testing.B) {
	for name, text := range map[string]string{
		"path":    "/home/sam/src/project/internal/server/handler.go",
		"prose":   strings.Repeat("The quick brown fox jumps over the lazy dog: twice. ", 20),
		"command": "go test -run TestServer ./... | tail -n 20",
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				String(text)
			}
		})
	}
}
