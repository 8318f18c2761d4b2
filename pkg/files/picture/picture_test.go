package picture

import (
	"bytes"
	"context"
	"encoding/binary"
	"image"
	"image/color"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"math/rand/v2"
	"testing"

	"golang.org/x/image/bmp"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

type encoder func(io.Writer, image.Image) error

func encodeJPEG(w io.Writer, m image.Image) error { return jpeg.Encode(w, m, nil) }
func encodeGIF(w io.Writer, m image.Image) error  { return gif.Encode(w, m, nil) }

// blankImage returns the file of a black image.
func blankImage(t *testing.T, encode encoder, width, height int) []byte {
	t.Helper()
	var file bytes.Buffer
	testkit.Check(t, encode(&file, image.NewPaletted(image.Rect(0, 0, width, height), color.Palette{color.Black})))
	return file.Bytes()
}

func TestOnlyImagesThatAClientRejectsAreChanged(t *testing.T) {
	for _, c := range []struct {
		encode                encoder
		width                 int
		mimeType, description string
		unchanged             bool
	}{
		{png.Encode, maxSide, "image/png", "png image, 2000x4", true},
		{encodeJPEG, 8, "image/jpeg", "jpeg image, 8x4", true},
		{bmp.Encode, 8, "image/png", "bmp image, 8x4, sent as 8x4", false},
		{encodeGIF, 2 * scaledSide, "image/png", "gif image, 3136x4, sent as 1568x2", false},
		{encodeJPEG, 2 * scaledSide, "image/jpeg", "jpeg image, 3136x4, sent as 1568x2", false},
	} {
		t.Run(c.description, func(t *testing.T) {
			data := blankImage(t, c.encode, c.width, 4)
			testkit.Equal(t, Is(data), true)
			fitted, err := Fit(t.Context(), data)
			testkit.Check(t, err)
			testkit.Equal(t, fitted.MIMEType, c.mimeType)
			testkit.Equal(t, fitted.Description, c.description)
			testkit.Equal(t, bytes.Equal(fitted.Data, data), c.unchanged)
		})
	}
}

func TestAPNGOfTooManyBytesBecomesAJPEG(t *testing.T) {
	noise := image.NewNRGBA(image.Rect(0, 0, 450, 450))
	_, err := rand.NewChaCha8([32]byte{}).Read(noise.Pix)
	testkit.Check(t, err)
	var file bytes.Buffer
	testkit.Check(t, (&png.Encoder{CompressionLevel: png.NoCompression}).Encode(&file, noise))
	fitted, err := FitTrustedPNG(file.Bytes())
	testkit.Check(t, err)
	testkit.Equal(t, fitted.MIMEType, "image/jpeg")
	if len(fitted.Data) > MaxBytes {
		t.Fatalf("the image has %d bytes, want at most %d", len(fitted.Data), MaxBytes)
	}
}

func TestFitSoundPassesASmallPNGOn(t *testing.T) {
	data := blankImage(t, png.Encode, 3, 2)
	fitted, err := FitTrustedPNG(data)
	testkit.Check(t, err)
	testkit.Equal(t, fitted, Picture{Data: data, MIMEType: "image/png", Description: "png image, 3x2"})
}

func TestWhatCannotBeShownIsRefused(t *testing.T) {
	testkit.Equal(t, Is([]byte("plain text")), false)
	whole := blankImage(t, png.Encode, 8, 8)
	for _, cut := range [][]byte{whole[:12], whole[:len(whole)-20]} {
		_, err := Fit(t.Context(), cut)
		testkit.Fails(t, err, "damaged")
	}

	huge := blankImage(t, encodeGIF, 1, 1)
	binary.LittleEndian.PutUint32(huge[len("GIF89a"):], 0xFFFFFFFF) // This overwrites the width and the height.
	_, err := Fit(t.Context(), huge)
	testkit.Fails(t, err, "65535x65535", "64 megapixels")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = Fit(ctx, blankImage(t, bmp.Encode, 8, 8))
	testkit.Fails(t, err, "was not scaled down")
}
