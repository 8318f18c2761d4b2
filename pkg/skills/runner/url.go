package runner

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/url"
	"strings"
)

// parseURL takes an address and its base as a JSON pair, and returns as JSON the parts that JavaScript's URL has.
func parseURL(pair string) (string, error) {
	var given [2]string
	_ = json.Unmarshal([]byte(pair), &given) // empty ones are invalid too
	base, err := url.Parse(given[1])
	var u *url.URL
	if err == nil {
		u, err = base.Parse(strings.TrimSpace(given[0]))
	}
	usualPort := map[string]string{"http": "80", "https": "443"}
	if err != nil || u.Scheme == "" || (usualPort[u.Scheme] != "" && u.Host == "") {
		return "", errors.New("Invalid URL") //nolint:staticcheck // the words that scripts know
	}
	u.Host = strings.ToLower(u.Host)
	if u.Port() == usualPort[u.Scheme] {
		u.Host = strings.TrimSuffix(u.Host, ":"+u.Port())
	}
	if u.Host != "" {
		u.Path = cmp.Or(u.Path, "/")
	}

	password, _ := u.User.Password()
	parts, err := json.Marshal(map[string]string{
		"protocol": u.Scheme + ":",
		"username": u.User.Username(),
		"password": password,
		"hostname": strings.TrimSuffix(u.Host, ":"+u.Port()),
		"port":     u.Port(),
		"pathname": u.Opaque + u.EscapedPath(),
		"search":   withPrefix("?", u.RawQuery),
		"hash":     withPrefix("#", u.EscapedFragment()),
	})
	return string(parts), err
}

// withPrefix puts a prefix before a part of a URL, unless the part is empty.
func withPrefix(prefix, part string) string {
	if part == "" {
		return ""
	}
	return prefix + part
}
