package web

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"mime"
	"strings"

	"github.com/docker/go-units"
	"github.com/emersion/go-message"
	_ "github.com/emersion/go-message/charset" // The import teaches package message the other encodings.

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/markup"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/office"
)

// maxNesting is how deep the parts of an e-mail may nest.
const maxNesting = 50

// WriteEmail writes an e-mail's chief headers and its text, and names its attachments.
func WriteEmail(out *markup.Output, data []byte) error {
	data = bytes.TrimLeft(bytes.TrimPrefix(data, []byte("\uFEFF")), "\r\n")
	if bytes.HasPrefix(data, []byte("From ")) { // A mailbox file has this line before each message.
		_, data, _ = bytes.Cut(data, []byte("\n"))
	}
	lines, err := emailLines(bytes.NewReader(data), 0)
	if err != nil {
		return fmt.Errorf("%w; as: source shows it as it is stored", office.Damaged(err))
	}
	out.Line(lines...)
	return nil
}

// isFatal reports whether an error leaves no part to read. One in an unknown encoding is read as it is stored.
func isFatal(err error) bool {
	return err != nil && !message.IsUnknownCharset(err) && !message.IsUnknownEncoding(err)
}

func emailLines(source io.Reader, depth int) (lines []string, err error) {
	email, err := message.Read(source)
	if isFatal(err) {
		return nil, err
	}
	for _, name := range []string{"From", "To", "Cc", "Bcc", "Reply-To", "Date", "Subject"} {
		if value, _ := email.Header.Text(name); value != "" { // After an error, it is the value as stored.
			lines = append(lines, name+": "+value)
		}
	}
	body, err := partLines(email, depth)
	return append(lines, body...), err
}

// partLines returns the text of a part, or the line that names it.
func partLines(part *message.Entity, depth int) ([]string, error) {
	if depth > maxNesting {
		return nil, fmt.Errorf("its parts nest more than %d deep", maxNesting)
	}
	mediaType, typeParameters, _ := part.Header.ContentType()
	disposition, parameters, _ := part.Header.ContentDisposition()
	name := cmp.Or(parameters["filename"], typeParameters["name"])
	isBody := disposition != "attachment" && name == ""
	switch parts := part.MultipartReader(); {
	case parts != nil:
		return multipartLines(parts, mediaType == "multipart/alternative", depth)
	case mediaType == "message/rfc822":
		lines, err := emailLines(part.Body, depth+1)
		return append([]string{markup.Named("attached e-mail", name)}, lines...), err
	case isBody && mediaType == "text/html":
		return linesOf(part.Body)
	case isBody && strings.HasPrefix(mediaType, "text/"):
		text, err := io.ReadAll(part.Body)
		return plainLines(string(text), typeParameters), err
	}
	size, err := io.Copy(io.Discard, part.Body)
	if decoded, err := new(mime.WordDecoder).DecodeHeader(name); err == nil {
		name = decoded
	}
	description := fmt.Sprintf("%s, %s, %s", cmp.Or(name, "unnamed"), mediaType, units.HumanSize(float64(size)))
	return []string{markup.Named("attachment", description)}, err
}

// multipartLines returns the lines of all the parts. Of alternatives it takes HTML, which people see, if there is any.
func multipartLines(parts message.MultipartReader, areAlternatives bool, depth int) (lines []string, err error) {
	for {
		part, err := parts.NextPart()
		if errors.Is(err, io.EOF) {
			return lines, nil
		}
		if isFatal(err) {
			return nil, err
		}
		own, err := partLines(part, depth+1)
		if err != nil {
			return nil, err
		}
		mediaType, _, _ := part.Header.ContentType()
		if areAlternatives && len(own) > 0 && (mediaType == "text/html" || strings.HasPrefix(mediaType, "multipart/")) {
			lines = nil
		}
		lines = append(lines, own...)
	}
}

// plainLines returns the lines of a plain text, and joins those that the sender's program has only wrapped.
func plainLines(text string, parameters map[string]string) []string {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	if strings.EqualFold(parameters["format"], "flowed") {
		joint := " "
		if strings.EqualFold(parameters["delsp"], "yes") {
			joint = ""
		}
		text = strings.NewReplacer("\n-- \n", "\n-- \n", " \n>", " \n>", " \n", joint).Replace(text)
	}
	return strings.Split(text, "\n")
}
