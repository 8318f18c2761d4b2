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
	requestLimit, longestAnswer = time.Minute, 64 << 20
	// GitHub asks for a second between writes, and for a minute's wait where it names no time.
	writeGap, unnamedWait = time.Second, time.Minute
	mostWaits, mostPages  = 8, 2000
)

// A connection signs requests, paces them and waits out rate limits.
type connection struct {
	Destination
	transport            http.RoundTripper
	token, authorization string
	tell                 func(string)
	next, nextWrite      time.Time
}

func connect(d Destination, user, token string, tell func(string)) *connection {
	c := &connection{
		Destination:   d,
		transport:     http.DefaultTransport,
		token:         token,
		authorization: "Bearer " + token,
		tell:          tell,
	}
	if user != "" {
		c.authorization = "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+token))
	}
	return c
}

// An unsent error is one before the tracker could act.
type unsent struct{ error }

func (unsent) Is(target error) bool { return target == ErrRefused }

// Sleep fails at once if ctx would end first.
func Sleep(ctx context.Context, until time.Time) error {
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

// RoundTrip repeats a request only if a rate limit turned it away, or it changes nothing.
func (c *connection) RoundTrip(request *http.Request) (*http.Response, error) {
	if api, _ := url.Parse(c.API); request.URL.Scheme != api.Scheme || !strings.EqualFold(request.URL.Host, api.Host) {
		return nil, unsent{fmt.Errorf("the tracker pointed to %s, which gets no token", request.URL.Host)}
	}
	writes := request.Method != http.MethodGet
	for tries := 0; ; tries++ {
		until := c.next
		if writes && c.nextWrite.After(until) {
			until = c.nextWrite
		}
		if time.Until(until) > writeGap {
			c.tell("waiting for the tracker's rate limit, until " + until.UTC().Format(time.TimeOnly) + " UTC")
		}
		if err := Sleep(request.Context(), until); err != nil {
			return nil, unsent{err}
		}
		response, body, err := c.send(request)
		if writes && c.Target == GitHub {
			c.nextWrite = time.Now().Add(writeGap)
		}
		if failed, is := errors.AsType[*net.OpError](err); is && failed.Op == "dial" {
			return nil, unsent{err}
		}
		switch {
		case !writes && tries < 2 && request.Context().Err() == nil && (err != nil || response.StatusCode >= http.StatusInternalServerError):
			c.next = time.Now().Add(time.Second << tries)
		case err != nil:
			return nil, err
		case !c.isLimited(response, body, tries) || tries == mostWaits:
			return response, nil
		}
	}
}

func (c *connection) send(request *http.Request) (response *http.Response, body []byte, err error) {
	ctx, cancel := context.WithTimeout(request.Context(), requestLimit)
	defer cancel()
	signed := request.Clone(ctx)
	signed.Header.Set("Authorization", c.authorization)
	if request.GetBody != nil {
		if signed.Body, err = request.GetBody(); err != nil {
			return nil, nil, err
		}
	}
	if response, err = c.transport.RoundTrip(signed); err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(io.LimitReader(response.Body, longestAnswer))
	whole := *response
	whole.Body, whole.Request = io.NopCloser(bytes.NewReader(body)), request
	return &whole, body, err
}

// isLimited also sets when the next request may go.
func (c *connection) isLimited(response *http.Response, body []byte, tries int) bool {
	const margin = time.Second // for clocks that differ
	header, named := response.Header, time.Time{}
	if seconds, err := strconv.Atoi(header.Get("Retry-After")); err == nil {
		named = time.Now().Add(time.Duration(seconds) * time.Second)
	} else if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		named = at
	} else if reset, err := strconv.ParseInt(header.Get("X-RateLimit-Reset"), 10, 64); err == nil && header.Get("X-RateLimit-Remaining") == "0" {
		named = time.Unix(reset, 0).Add(margin)
	}
	// A 403 with no sign of a limit is a lack of permission.
	limited := response.StatusCode == http.StatusTooManyRequests ||
		response.StatusCode == http.StatusForbidden &&
			(!named.IsZero() || bytes.Contains(bytes.ToLower(body), []byte("rate limit")))
	if c.next = named; limited && named.IsZero() {
		c.next = time.Now().Add(unnamedWait << min(tries, 4))
	} else if least := time.Now().Add(time.Second << tries); limited && named.Before(least) {
		c.next = least
	}
	return limited
}

// failure has no token in it, whatever the tracker echoed.
func (c *connection) failure(status int, err error) error {
	if err == nil {
		return nil
	}
	_, encoded, _ := strings.Cut(c.authorization, " ")
	words := reply.Clip(
		reply.Printable(
			redact.String(strings.NewReplacer(encoded, redact.Mask, c.token, redact.Mask).Replace(err.Error())),
		),
		500,
	)
	switch status {
	case http.StatusUnauthorized:
		words += "; the token is wrong or has expired"
	case http.StatusForbidden, http.StatusNotFound:
		words += "; see that " + c.Project + " exists, and that the token may write its issues"
	}
	if errors.Is(err, ErrRefused) ||
		status >= http.StatusBadRequest && status < http.StatusInternalServerError &&
			status != http.StatusRequestTimeout {
		return unsent{errors.New(words)}
	}
	return errors.New(words)
}
