// Package picture makes an image fit for an MCP client.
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
	_ "image/gif" // each of these registers its format with package image
	"image/jpeg"
	"image/png"
	"slices"

	"github.com/disintegration/imaging"
	_ "golang.org/x/image/bmp" // as above
	_ "golang.org/x/image/tiff"
	_ "golang.org/x/image/webp"
)

const (
	// MaxFile and maxPixels bound the memory that one image can take.
	MaxFile   = 64 << 20
	maxPixels = 64 << 20

	maxBytes   = 700_000 // Claude Desktop takes 1 MB in a result, after base64
	maxSide    = 2000    // the API's limit once a chat holds many images
	scaledSide = 1568    // the API scales anything larger down to this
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

// Fit gives the image as it is if a client takes that, and else converted or scaled down.
func Fit(ctx context.Context, data []byte) (Picture, error) {
	size, format, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return Picture{}, damaged(err)
	}
	if size.Width <= 0 || size.Height <= 0 || size.Width > maxPixels/size.Height {
		return Picture{}, fmt.Errorf(
			"is an image of %dx%d pixels, and the limit is %d megapixels",
			size.Width,
			size.Height,
			maxPixels>>20,
		)
	}
	decoded, err := imaging.Decode(bytes.NewReader(data), imaging.AutoOrientation(true))
	if err != nil {
		return Picture{}, damaged(err)
	}
	description := fmt.Sprintf("%s image, %dx%d", format, size.Width, size.Height)
	if slices.Contains([]string{"png", "jpeg", "gif", "webp"}, format) && len(data) <= maxBytes &&
		max(size.Width, size.Height) <= maxSide {
		return Picture{data, "image/" + format, description}, nil
	}
	// imaging scales on goroutines of its own, where a bad palette index would end the process.
	if paletted, is := decoded.(*image.Paletted); is {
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
		if err != nil || len(fitted.Data) <= maxBytes {
			fitted.Description = fmt.Sprintf("%s, sent as %dx%d", description, scaled.Rect.Dx(), scaled.Rect.Dy())
			return fitted, err
		}
	}
}

// FitSound is Fit for a PNG that has just been made, and need not be decoded to see whether it is damaged.
func FitSound(data []byte) (Picture, error) {
	if size, err := png.DecodeConfig(
		bytes.NewReader(data),
	); err == nil && len(data) <= maxBytes &&
		max(size.Width, size.Height) <= maxSide {
		return Picture{data, "image/png", fmt.Sprintf("png image, %dx%d", size.Width, size.Height)}, nil
	}
	return Fit(context.Background(), data) // A screenshot is scaled in a moment.
}

func damaged(err error) error {
	return fmt.Errorf("is an image that is damaged, or of a kind that cannot be shown: %w", err)
}

// encode tries PNG first if asked, because it keeps the text in a screenshot sharp.
func encode(source *image.NRGBA, sharp bool) (Picture, error) {
	var out bytes.Buffer
	if sharp {
		if err := (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(
			&out,
			source,
		); err != nil ||
			out.Len() <= maxBytes {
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
