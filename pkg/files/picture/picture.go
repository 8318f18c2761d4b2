// Package picture makes an image fit for an MCP client. Start with Fit.
//
// A client passes an image on to the model's API, which takes only PNG, JPEG, GIF
// and WebP, within limits. One that it rejects can fail every later turn of the
// chat, so each is decoded here first.
package picture

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/draw"
	_ "image/gif" // The import registers the format with package image.
	"image/jpeg"
	"image/png"
	"slices"

	"github.com/disintegration/imaging"
	_ "golang.org/x/image/bmp" // These three imports also register their formats.
	_ "golang.org/x/image/tiff"
	_ "golang.org/x/image/webp"
)

const (
	// MaxFile and maxPixels bound the memory that one image can take.
	MaxFile   = 64 << 20
	maxPixels = 64 << 20

	// MaxBytes is the most in one reply, since Claude Desktop takes 1 MB after base64.
	MaxBytes = 700_000

	maxSide    = 2000 // This is the API's limit once a chat holds many images.
	scaledSide = 1568 // The API scales anything larger down to this.
)

// A Picture is an image that a client accepts.
type Picture struct {
	Data     []byte
	MIMEType string
	// Description gives the file's format and size, and what was done to it.
	Description string
}

// Is reports whether a file that starts with these bytes is an image of a known format.
func Is(start []byte) bool {
	_, _, err := image.DecodeConfig(bytes.NewReader(start))
	return !errors.Is(err, image.ErrFormat)
}

// Fit returns an image unchanged if a client accepts it, and otherwise converted or scaled down. Its errors complete a
// sentence that begins with the file's name.
func Fit(ctx context.Context, data []byte) (Picture, error) {
	size, format, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return Picture{}, damaged(err)
	}
	if size.Width <= 0 || size.Height <= 0 || size.Width > maxPixels/size.Height {
		return Picture{}, fmt.Errorf("is an image of %dx%d pixels, and the limit is %d megapixels",
			size.Width, size.Height, maxPixels>>20)
	}
	decoded, err := imaging.Decode(bytes.NewReader(data), imaging.AutoOrientation(true))
	if err != nil {
		return Picture{}, damaged(err)
	}
	original := newPicture(data, format, size)
	if slices.Contains([]string{"png", "jpeg", "gif", "webp"}, format) && isWithinLimits(data, size) {
		return original, nil
	}
	return scaleDown(ctx, decoded, format, original.Description)
}

// FitTrustedPNG is like Fit for a PNG that is known to be undamaged, such as a new screenshot. It decodes the image
// only if that must be scaled down.
func FitTrustedPNG(data []byte) (Picture, error) {
	size, err := png.DecodeConfig(bytes.NewReader(data))
	if err == nil && isWithinLimits(data, size) {
		return newPicture(data, "png", size), nil
	}
	return Fit(context.Background(), data) // A screenshot is scaled in a moment.
}

// newPicture returns the Picture of an image file as it is.
func newPicture(data []byte, format string, size image.Config) Picture {
	description := fmt.Sprintf("%s image, %dx%d", format, size.Width, size.Height)
	return Picture{Data: data, MIMEType: "image/" + format, Description: description}
}

// isWithinLimits reports whether a client accepts an image of this many bytes and pixels.
func isWithinLimits(data []byte, size image.Config) bool {
	return len(data) <= MaxBytes && max(size.Width, size.Height) <= maxSide
}

// scaleDown encodes an image at ever smaller sizes until it takes at most MaxBytes. The format and the description are
// those of the original file.
func scaleDown(ctx context.Context, decoded image.Image, format, description string) (Picture, error) {
	// Package imaging scales on goroutines of its own, where a bad palette index would end the process.
	if paletted, ok := decoded.(*image.Paletted); ok {
		for len(paletted.Palette) < 256 {
			paletted.Palette = append(paletted.Palette, image.Black.C)
		}
	}
	for side := scaledSide; ; side = side * 3 / 4 {
		if err := ctx.Err(); err != nil {
			return Picture{}, fmt.Errorf("was not scaled down: %w", err)
		}
		scaled := imaging.Fit(decoded, side, side, imaging.Box)
		fitted, err := encode(scaled, format != "jpeg")
		if err != nil || len(fitted.Data) <= MaxBytes {
			fitted.Description = fmt.Sprintf("%s, sent as %dx%d", description, scaled.Rect.Dx(), scaled.Rect.Dy())
			return fitted, err
		}
	}
}

// damaged returns the error for an image that cannot be decoded.
func damaged(err error) error {
	return fmt.Errorf("is an image that is damaged, or of a kind that cannot be shown: %w", err)
}

// encode returns an image as a JPEG on white. With tryPNG it returns a PNG instead if that is small enough, because
// PNG keeps the text in a screenshot sharp.
func encode(source *image.NRGBA, tryPNG bool) (Picture, error) {
	var out bytes.Buffer
	if tryPNG {
		encoder := png.Encoder{CompressionLevel: png.BestSpeed}
		err := encoder.Encode(&out, source)
		if err != nil || out.Len() <= MaxBytes {
			return Picture{Data: out.Bytes(), MIMEType: "image/png"}, err
		}
		out.Reset()
	}
	opaque := image.NewRGBA(source.Rect)
	draw.Draw(opaque, opaque.Rect, image.White, image.Point{}, draw.Src)
	draw.Draw(opaque, opaque.Rect, source, image.Point{}, draw.Over)
	err := jpeg.Encode(&out, opaque, &jpeg.Options{Quality: 85})
	return Picture{Data: out.Bytes(), MIMEType: "image/jpeg"}, err
}
