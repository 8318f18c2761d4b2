package signin

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/drawbridge-mcp/drawbridge/policy"
)

// A NeededError says that the person must sign in.
type NeededError struct{ server, why string }

func (e *NeededError) Error() string {
	return fmt.Sprintf("%s; the person signs in with `%s`", e.why, policy.CommandLine("login", e.server))
}

// A transport adds a server's token to the requests for it. It is safe for concurrent use.
type transport struct {
	store  Store
	server *url.URL

	mu sync.Mutex
	// token is that of the login's file as it was at the time modified, or nil.
	token    *oauth2.Token
	modified time.Time
}

// Transport returns the way to a server, with its login if it has one. A login or a logout holds at once.
func (s Store) Transport(server *url.URL) http.RoundTripper {
	return &transport{store: s, server: server}
}

// RoundTrip sends a request. If its token is refused, it sends it once more with a new one, since the server has then
// done nothing.
func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if origin(request.URL) != origin(t.server) {
		return http.DefaultTransport.RoundTrip(request)
	}
	for refused := ""; ; {
		token, err := t.accessToken(request.Context(), refused)
		if err != nil {
			return nil, err
		}
		response, err := sendWith(request, token)
		if err != nil {
			return nil, err
		}
		challenge := challengeIn(response)
		lacksScope := response.StatusCode == http.StatusForbidden && challenge["error"] == "insufficient_scope"
		if response.StatusCode != http.StatusUnauthorized && !lacksScope {
			return response, nil
		}
		response.Body.Close()
		switch {
		case token == "":
			return nil, t.needed("refused the token, or needs one")
		case lacksScope:
			err := t.noteScopes(request.Context(), strings.Fields(challenge["scope"]))
			return nil, errors.Join(t.needed("needs more rights than the login has"), err)
		case refused != "":
			return nil, t.needed("refused the login")
		}
		refused = token
	}
}

// sendWith sends a copy of a request, with the token unless that is "".
func sendWith(request *http.Request, token string) (*http.Response, error) {
	copied := request.Clone(request.Context())
	if request.GetBody != nil {
		copied.Body, _ = request.GetBody() // It is in memory.
	}
	if token != "" {
		copied.Header.Set("Authorization", "Bearer "+token)
	}
	return http.DefaultTransport.RoundTrip(copied)
}

func (t *transport) needed(why string) error {
	return &NeededError{server: canonical(t.server), why: t.server.Host + " " + why}
}

// accessToken returns a token that has not expired and is not the refused one, or "" if there is no login.
func (t *transport) accessToken(ctx context.Context, refused string) (string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	name := canonical(t.server)
	isUsable := func(token *oauth2.Token) bool { return token.Valid() && token.AccessToken != refused }
	info, err := os.Stat(t.store.path(name))
	if err != nil {
		return "", nil //nolint:nilerr // There is no login.
	}
	if info.ModTime().Equal(t.modified) && isUsable(t.token) {
		return t.token.AccessToken, nil
	}
	t.token, t.modified = &oauth2.Token{}, info.ModTime()
	err = t.store.locked(ctx, name, func() error {
		l, err := t.store.read(name) // Another process may have refreshed it.
		if l == nil {
			return err
		}
		if !isUsable(l.Token) {
			if err := t.refresh(ctx, l); err != nil {
				return err
			}
		}
		t.token = l.Token
		return nil
	})
	return t.token.AccessToken, err
}

// refresh gets and stores a new token. The caller holds the login's lock.
func (t *transport) refresh(ctx context.Context, l *login) error {
	if l.Token.RefreshToken == "" {
		return t.needed("has ended the login")
	}
	// Only this kind of config can send the resource along with a refresh token.
	config := clientcredentials.Config{
		ClientID: l.ClientID, ClientSecret: l.ClientSecret, TokenURL: l.TokenURL, AuthStyle: l.AuthStyle,
		EndpointParams: url.Values{
			"grant_type": {"refresh_token"}, "refresh_token": {l.Token.RefreshToken}, "resource": {l.Resource},
		},
	}
	// A refresh that was cut short might have used up the refresh token.
	token, err := config.Token(withClient(context.WithoutCancel(ctx)))
	if refusal, is := errors.AsType[*oauth2.RetrieveError](
		err,
	); is &&
		strings.HasPrefix(refusal.ErrorCode, "invalid_") {
		return t.needed("has ended the login")
	}
	if err != nil {
		return explain(err)
	}
	l.Token = token // It keeps the refresh token if no new one has come.
	_, err = t.store.write(canonical(t.server), l)
	return err
}

// noteScopes has the next sign-in ask for further scopes.
func (t *transport) noteScopes(ctx context.Context, scopes []string) error {
	name := canonical(t.server)
	return t.store.locked(ctx, name, func() error {
		l, err := t.store.read(name)
		if l != nil {
			l.Scopes = append(l.Scopes, scopes...)
			_, err = t.store.write(name, l)
		}
		return err
	})
}

// withClient returns a context in which package oauth2 uses NewClient.
func withClient(ctx context.Context) context.Context {
	client := NewClient()
	client.Timeout = requestTimeout
	return context.WithValue(ctx, oauth2.HTTPClient, client)
}

// explain returns a failure to get a token without the body of the response, which may hold one.
func explain(err error) error {
	if refusal, is := errors.AsType[*oauth2.RetrieveError](err); is {
		return fmt.Errorf("the authorization server gave no token: %s %.300q",
			refusal.Response.Status, strings.TrimSpace(refusal.ErrorCode+" "+refusal.ErrorDescription))
	}
	return fmt.Errorf("the authorization server gave no token: %w", err)
}
