package tickets

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
)

const (
	requestTimeout  = time.Minute
	maxResponseSize = 64 << 20
	// GitHub asks for a second between writes, and for a minute's wait after a rate limit that names no time.
	writeGap         = time.Second
	defaultLimitWait = time.Minute
	// maxWaits is how often one request waits out a rate limit, and maxReadRetries how often a failed read is repeated.
	maxWaits       = 8
	maxReadRetries = 2
	// maxPages is the most pages of one list that are read.
	maxPages = 2000
)

// A connection is an http.RoundTripper that signs requests to one tracker, paces them and waits out rate limits.
type connection struct {
	Destination
	// base is where requests go: the API, or the gateway that stands for it.
	base          string
	transport     http.RoundTripper
	token         string
	authorization string // the value of the Authorization header
	onWait        func(message string)
	// nextRequest and nextWrite are the earliest times for any request, and for one that changes something.
	nextRequest, nextWrite time.Time
}

// connect returns a connection that signs in with basic authentication or, if there is no user, with a bearer token.
func connect(d Destination, user, token string, onWait func(string)) *connection {
	c := &connection{
		Destination:   d,
		base:          d.API,
		transport:     http.DefaultTransport,
		token:         token,
		authorization: "Bearer " + token,
		onWait:        onWait,
	}
	if user != "" {
		c.authorization = "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+token))
	}
	return c
}

// A refusedError is the failure of a request that the tracker certainly did not carry out. It matches ErrRefused.
type refusedError struct{ error }

func (refusedError) Is(target error) bool { return target == ErrRefused }

// SleepUntil waits until a time. It fails at once if ctx's deadline comes before that.
func SleepUntil(ctx context.Context, until time.Time) error {
	if due, has := ctx.Deadline(); has && due.Before(until) {
		return fmt.Errorf("the tracker cannot be asked again until %s UTC", until.UTC().Format(time.TimeOnly))
	}
	select {
	case <-time.After(time.Until(until)):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// RoundTrip sends a request, but only to the tracker's own host. It repeats the request only if a rate limit turned it
// away, or if it failed and changes nothing.
func (c *connection) RoundTrip(request *http.Request) (*http.Response, error) {
	api, _ := url.Parse(c.base) // Locate has checked it.
	if request.URL.Scheme != api.Scheme || !strings.EqualFold(request.URL.Host, api.Host) {
		return nil, refusedError{fmt.Errorf("the tracker pointed to %s, which gets no token", request.URL.Host)}
	}
	ctx := request.Context()
	isWrite := request.Method != http.MethodGet
	for retries := 0; ; retries++ {
		if err := c.awaitTurn(ctx, isWrite); err != nil {
			return nil, refusedError{err}
		}
		response, body, err := c.send(request)
		if isWrite && c.Target == GitHub {
			c.nextWrite = time.Now().Add(writeGap)
		}
		if netErr, ok := errors.AsType[*net.OpError](err); ok && netErr.Op == "dial" {
			return nil, refusedError{err}
		}
		hasFailed := err != nil || response.StatusCode >= http.StatusInternalServerError
		if hasFailed && !isWrite && retries < maxReadRetries && ctx.Err() == nil {
			c.nextRequest = time.Now().Add(time.Second << retries)
			continue
		}
		if err != nil {
			return nil, err
		}
		var isLimited bool
		c.nextRequest, isLimited = rateLimit(response, body, retries, time.Now())
		if !isLimited || retries == maxWaits {
			return response, nil
		}
	}
}

// awaitTurn waits until a request may be sent.
func (c *connection) awaitTurn(ctx context.Context, isWrite bool) error {
	until := c.nextRequest
	if isWrite && c.nextWrite.After(until) {
		until = c.nextWrite
	}
	if time.Until(until) > writeGap {
		c.onWait("waiting for the tracker's rate limit, until " + until.UTC().Format(time.TimeOnly) + " UTC")
	}
	return SleepUntil(ctx, until)
}

// send signs a request and sends it once. It reads the whole body, and returns a response that can read it again.
func (c *connection) send(request *http.Request) (response *http.Response, body []byte, err error) {
	ctx, cancel := context.WithTimeout(request.Context(), requestTimeout)
	defer cancel()
	signed := request.Clone(ctx)
	signed.Header.Set("Authorization", c.authorization)
	if request.GetBody != nil {
		signed.Body, err = request.GetBody()
		if err != nil {
			return nil, nil, err
		}
	}
	response, err = c.transport.RoundTrip(signed)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(io.LimitReader(response.Body, maxResponseSize))
	buffered := *response
	buffered.Body = io.NopCloser(bytes.NewReader(body))
	buffered.Request = request // The signed one holds the token.
	return &buffered, body, err
}

// rateLimit returns the earliest time for the request after this response, and whether a rate limit turned this one
// away. The wait grows with the number of retries so far.
func rateLimit(response *http.Response, body []byte, retries int, now time.Time) (next time.Time, isLimited bool) {
	named := namedRetryTime(response.Header, now)
	isLimited = response.StatusCode == http.StatusTooManyRequests
	if response.StatusCode == http.StatusForbidden { // With no sign of a limit, it is a lack of permission.
		isLimited = !named.IsZero() || bytes.Contains(bytes.ToLower(body), []byte("rate limit"))
	}
	backoff := now.Add(time.Second << retries)
	switch {
	case !isLimited:
		return named, false
	case named.IsZero():
		return now.Add(defaultLimitWait << min(retries, 4)), true
	case named.Before(backoff):
		return backoff, true
	}
	return named, true
}

// namedRetryTime returns the time until which a response's headers ask the client to wait, or the zero time.
func namedRetryTime(header http.Header, now time.Time) time.Time {
	const clockMargin = time.Second
	if seconds, err := strconv.Atoi(header.Get("Retry-After")); err == nil {
		return now.Add(time.Duration(seconds) * time.Second)
	}
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return date
	}
	reset, err := strconv.ParseInt(header.Get("X-RateLimit-Reset"), 10, 64)
	if err == nil && header.Get("X-RateLimit-Remaining") == "0" {
		return time.Unix(reset, 0).Add(clockMargin)
	}
	return time.Time{}
}

// cleanError returns a request's error in a form that is safe to show: short, with a hint for the HTTP status, and with
// no token in it, whatever the tracker echoed. status is 0 if there was no response. A nil error stays nil.
func (c *connection) cleanError(status int, err error) error {
	const maxLength = 500
	if err == nil {
		return nil
	}
	_, encodedToken, _ := strings.Cut(c.authorization, " ")
	masked := strings.NewReplacer(encodedToken, redact.Mask, c.token, redact.Mask).Replace(err.Error())
	message := reply.Clip(reply.Printable(redact.String(masked)), maxLength)
	switch status {
	case http.StatusUnauthorized:
		message += "; the token is wrong or has expired"
	case http.StatusForbidden, http.StatusNotFound:
		message += "; see that " + c.Project + " exists, and that the token may write its issues"
	}
	isClientError := status >= http.StatusBadRequest && status < http.StatusInternalServerError
	if errors.Is(err, ErrRefused) || isClientError && status != http.StatusRequestTimeout {
		return refusedError{errors.New(message)}
	}
	return errors.New(message)
}
