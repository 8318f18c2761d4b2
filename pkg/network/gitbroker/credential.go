package gitbroker

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"
)

// personsGit runs the person's own git outside the fence, and in no repository, so that only their own settings count.
func (b *Broker) personsGit(ctx context.Context, input string, arguments ...string) (string, error) {
	const timeout = 2 * time.Minute // A helper may have the person sign in.
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	git, err := b.fence.PersonsCommand(ctx, append([]string{"git"}, arguments...))
	if err != nil {
		return "", err
	}
	git.Env = append(git.Env, "GIT_TERMINAL_PROMPT=0", "GIT_DIR="+os.DevNull)
	git.Stdin = strings.NewReader(input)
	output, err := git.Output()
	return string(output), err
}

// personsSetting returns one of the person's own git settings that names a file, or "".
func (b *Broker) personsSetting(name string) string {
	value, _ := b.personsGit(context.Background(), "", "config", "--type=path", "--get", name)
	return strings.TrimSpace(value)
}

// askHelper returns the Authorization header for a repository, from the person's credential helper. name may be "".
func (b *Broker) askHelper(ctx context.Context, repository *url.URL, name string) (string, error) {
	account := *repository
	if name != "" {
		account.User = url.User(name)
	}
	output, err := b.personsGit(ctx, "url="+account.String()+"\n\n", "credential", "fill")
	given := map[string]string{}
	for line := range strings.Lines(output) {
		key, value, _ := strings.Cut(strings.TrimRight(line, "\r\n"), "=")
		given[key] = value
	}
	if err != nil || cmp.Or(given["username"], given["password"]) == "" {
		return "", fmt.Errorf("%s needs a credential or does not exist, and the person's credential helper has none "+
			"for it; they can sign in once with their own git", repository)
	}
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(given["username"]+":"+given["password"])), nil
}
