package signin

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"
)

// Options say how to sign in.
type Options struct {
	// ClientID names a client that is registered already, or is the address of its metadata. Without one, a new client
	// is registered.
	ClientID, ClientSecret string
	// Scopes replace those that the server suggests.
	Scopes []string
	// Port is the one of loopback to which the browser comes back, or zero for any.
	Port int
	// Open shows the person the page at which they sign in.
	Open func(link string)
}

// Login takes the person through a sign-in and keeps the tokens. It reports whether a keyring guards them.
func (s Store) Login(ctx context.Context, server *url.URL, options Options) (isSealed bool, err error) {
	p, a, err := discover(ctx, server)
	if err != nil {
		return false, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprint("127.0.0.1:", options.Port))
	if err != nil {
		return false, err
	}
	defer listener.Close()
	redirect := "http://" + listener.Addr().String() + "/callback"

	l := &login{
		Resource: p.Resource, Issuer: a.Issuer, TokenURL: a.TokenURL, RevokeURL: a.RevokeURL,
		ClientID: options.ClientID, ClientSecret: options.ClientSecret, Scopes: options.Scopes,
	}
	if l.Scopes == nil {
		l.Scopes = s.scopesFor(server, p, a)
	}
	if err := l.identify(ctx, server, a, redirect); err != nil {
		return false, err
	}
	config := oauth2.Config{
		ClientID: l.ClientID, ClientSecret: l.ClientSecret, Scopes: l.Scopes, RedirectURL: redirect,
		Endpoint: oauth2.Endpoint{AuthURL: a.AuthorizeURL, TokenURL: a.TokenURL, AuthStyle: l.AuthStyle},
	}
	state, verifier, resource := rand.Text(), oauth2.GenerateVerifier(), oauth2.SetAuthURLParam("resource", l.Resource)
	parameters := []oauth2.AuthCodeOption{oauth2.S256ChallengeOption(verifier), resource}
	if slices.Contains(l.Scopes, offlineScope) { // OpenID grants that only with this.
		parameters = append(parameters, oauth2.SetAuthURLParam("prompt", "consent"))
	}
	answers := serveCallback(listener, state)
	options.Open(config.AuthCodeURL(state, parameters...))
	code, err := awaitCode(ctx, answers, a)
	if err != nil {
		return false, err
	}
	if l.Token, err = config.Exchange(withClient(ctx), code, oauth2.VerifierOption(verifier), resource); err != nil {
		return false, explain(err)
	}
	err = s.locked(ctx, canonical(server), func() (err error) {
		isSealed, err = s.write(canonical(server), l)
		return err
	})
	return isSealed, err
}

// offlineScope asks for a refresh token.
const offlineScope = "offline_access"

// scopesFor returns the scopes that the server suggests, with those of an earlier login.
func (s Store) scopesFor(server *url.URL, p protection, a authority) []string {
	scopes := slices.Clone(p.Scopes)
	if earlier, _ := s.read(canonical(server)); earlier != nil { // One that cannot be read is being replaced.
		scopes = append(scopes, earlier.Scopes...)
	}
	if len(scopes) > 0 && slices.Contains(a.Scopes, offlineScope) {
		scopes = append(scopes, offlineScope)
	}
	slices.Sort(scopes)
	return slices.Compact(scopes)
}

// identify registers a client unless the login has one, and chooses how that proves itself.
func (l *login) identify(ctx context.Context, server *url.URL, a authority, redirect string) error {
	const public, basic, post = "none", "client_secret_basic", "client_secret_post"
	method := basic
	if a.AuthMethods != nil && !slices.Contains(a.AuthMethods, basic) {
		method = post
	}
	if l.ClientID == "" {
		if a.RegisterURL == "" {
			return errors.New("its authorization server registers no clients; " +
				"register one there, and name it with --client-id and its redirect's port with --port")
		}
		if a.AuthMethods == nil || slices.Contains(a.AuthMethods, public) {
			method = public
		}
		var registered struct {
			ID     string `json:"client_id"`
			Secret string `json:"client_secret"`
			Method string `json:"token_endpoint_auth_method"`
		}
		request := map[string]any{
			"client_name": "Drawbridge", "application_type": "native", "redirect_uris": []string{redirect},
			"grant_types": []string{"authorization_code", "refresh_token"}, "response_types": []string{"code"},
			"token_endpoint_auth_method": method,
		}
		_, err := exchange(ctx, server, a.RegisterURL, request, &registered) //nolint:bodyclose // It is closed.
		if err != nil {
			return fmt.Errorf("no client could be registered: %w", err)
		}
		l.ClientID, method = registered.ID, cmp.Or(registered.Method, method)
		if method != public {
			l.ClientSecret = registered.Secret
		}
	}
	l.AuthStyle = oauth2.AuthStyleInParams
	if l.ClientSecret != "" && method == basic {
		l.AuthStyle = oauth2.AuthStyleInHeader
	}
	return nil
}

// serveCallback returns the query with which the browser comes back. It serves until the listener is closed.
func serveCallback(listener net.Listener, state string) <-chan url.Values {
	answers := make(chan url.Values, 1)
	page := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("state") != state {
			http.NotFound(w, r)
			return
		}
		fmt.Fprintln(w, "You can close this page. The terminal says how the sign-in went.")
		select {
		case answers <- r.URL.Query():
		default:
		}
	})
	server := &http.Server{Handler: page, ReadHeaderTimeout: requestTimeout}
	go server.Serve(listener) //nolint:errcheck // It ends with the listener.
	return answers
}

// awaitCode returns the code with which the browser comes back, if that is from the right authority.
func awaitCode(ctx context.Context, answers <-chan url.Values, a authority) (string, error) {
	const patience = 10 * time.Minute
	select {
	case answer := <-answers:
		switch {
		case (a.NamesItself || answer.Has("iss")) && answer.Get("iss") != a.Issuer:
			return "", errors.New("the answer came from another authorization server than was asked")
		case !answer.Has("code"):
			return "", fmt.Errorf("the sign-in was refused: %.300q",
				strings.TrimSpace(answer.Get("error")+" "+answer.Get("error_description")))
		}
		return answer.Get("code"), nil
	case <-time.After(patience):
		return "", fmt.Errorf("nobody signed in within %v", patience)
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// Logout forgets a server's login. It also asks the authorization server to revoke the tokens, and reports whether
// that has done so.
func (s Store) Logout(ctx context.Context, server *url.URL) (isRevoked bool, err error) {
	name := canonical(server)
	err = s.locked(ctx, name, func() error {
		l, err := s.read(name)
		if l == nil && err == nil {
			return errors.New("there is no login for " + name)
		}
		isRevoked = l != nil && l.revoke(ctx)
		return s.remove(name)
	})
	return isRevoked, err
}

// revoke ends the login's tokens as in RFC 7009, and reports whether it could.
func (l *login) revoke(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	form := url.Values{"token": {cmp.Or(l.Token.RefreshToken, l.Token.AccessToken)}, "client_id": {l.ClientID}}
	if l.ClientSecret != "" && l.AuthStyle == oauth2.AuthStyleInParams {
		form.Set("client_secret", l.ClientSecret)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, l.RevokeURL, strings.NewReader(form.Encode()))
	if err != nil || !IsPrivate(request.URL) {
		return false
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if l.AuthStyle == oauth2.AuthStyleInHeader {
		request.SetBasicAuth(url.QueryEscape(l.ClientID), url.QueryEscape(l.ClientSecret))
	}
	response, err := NewClient().Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}
