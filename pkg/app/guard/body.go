package guard

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
)

// MaskHeaders returns as many of a request's or response's headers as fit in a few kilobytes, masked and cut short.
func MaskHeaders(headers map[string]string) map[string]string {
	const maxName, maxValue = 100, 300
	budget := reply.Budget(5000)
	masked := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		value := reply.Clip(MaskText(redact.Pair(name, headers[name])), maxValue)
		name = reply.Clip(MaskText(name), maxName)
		if !budget.Spend(reply.JSONSize(name) + reply.JSONSize(value)) {
			masked["[cut]"] = fmt.Sprint(len(headers)-len(masked), " more headers")
			break
		}
		masked[name] = value
	}
	return masked
}

// MaskBody returns the body of a request or a response as a JSON value of at most about size bytes, or nil if it is
// empty. JSON and forms are taken apart, so that their secrets are also known by their keys.
func MaskBody(contentType, body string, size int) any {
	if body == "" {
		return nil
	}
	var masked string
	switch fields, hasFields := fieldsOf(contentType, body); {
	case hasFields:
		var encoded strings.Builder
		encoder := json.NewEncoder(&encoded)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(redact.Value(fields, MaskText)) // Decoded JSON always encodes.
		masked = strings.TrimSpace(encoded.String())
		if reply.JSONSize(masked) <= size {
			return json.RawMessage(masked)
		}
	case !utf8.ValidString(body) || strings.ContainsRune(body, 0):
		return fmt.Sprintf("[%d bytes that are not text]", len(body))
	default:
		masked = MaskText(redact.Clip(body, size))
	}
	if kept := reply.FitJSON(masked, size); kept != masked || len(body) > size {
		return fmt.Sprintf("%s[cut: the body has %d bytes]", kept, len(body))
	}
	return masked
}

// fieldsOf decodes a body that is JSON or a form, and reports whether it is one. Numbers keep their digits.
func fieldsOf(contentType, body string) (fields any, ok bool) {
	if json.Valid([]byte(body)) { // Pages often send JSON under another type.
		decoder := json.NewDecoder(strings.NewReader(body))
		decoder.UseNumber()
		err := decoder.Decode(&fields)
		return fields, err == nil
	}
	var form url.Values
	switch mediaType, parameters, _ := mime.ParseMediaType(contentType); mediaType {
	case "application/x-www-form-urlencoded":
		var err error
		if form, err = url.ParseQuery(body); err != nil {
			return nil, false
		}
	case "multipart/form-data":
		form = partsOf(body, parameters["boundary"])
	default:
		return nil, false
	}
	byName := map[string]any{}
	for name, values := range form {
		byName[name] = formValue(name, values)
	}
	return byName, true
}

// formValue returns the one value of a form's field, or a list of several. A name such as user[password] is judged by
// its words.
func formValue(name string, values []string) any {
	words := strings.Trim(strings.NewReplacer("[", "_", "]", "").Replace(name), "_")
	var all []any
	for _, value := range values {
		all = append(all, redact.Pair(words, value))
	}
	if len(all) == 1 {
		return all[0]
	}
	return all
}

// partsOf returns the fields of a multipart form, with only the name for a file. It notes where it cannot go on.
func partsOf(body, boundary string) url.Values {
	form := url.Values{}
	parts := multipart.NewReader(strings.NewReader(body), boundary)
	for {
		part, err := parts.NextPart()
		var value []byte
		if err == nil {
			value, err = io.ReadAll(part)
		}
		switch {
		case errors.Is(err, io.EOF):
			return form
		case err != nil:
			form.Add("[cut]", "the rest cannot be read as a form")
			return form
		case part.FileName() != "":
			form.Add(part.FormName(), fmt.Sprintf("[the file %s]", part.FileName()))
		default:
			form.Add(part.FormName(), string(value))
		}
	}
}
