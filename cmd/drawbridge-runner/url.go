package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/url"
	"strings"
)

// parseURL takes an address and its base as a JSON pair, and gives the parts that JavaScript's URL has.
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
	if u.Host = strings.ToLower(u.Host); u.Port() == usualPort[u.Scheme] {
		u.Host = strings.TrimSuffix(u.Host, ":"+u.Port())
	}
	if u.Host != "" {
		u.Path = cmp.Or(u.Path, "/")
	}
	marked := func(mark, part string) string {
		if part == "" {
			return ""
		}
		return mark + part
	}
	password, _ := u.User.Password()
	parts, err := json.Marshal(map[string]string{
		"protocol": u.Scheme + ":",
		"username": u.User.Username(),
		"password": password,
		"hostname": strings.TrimSuffix(u.Host, ":"+u.Port()),
		"port":     u.Port(),
		"pathname": u.Opaque + u.EscapedPath(),
		"search":   marked("?", u.RawQuery),
		"hash":     marked("#", u.EscapedFragment()),
	})
	return string(parts), err
}
