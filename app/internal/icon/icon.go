// Package icon draws the status icon: a box around a prompt. Each state has its
// own shape, since a template image has no colour.
package icon

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"math"

	"nd7/app/internal/menu"
)

const (
	grid   = 16 // shapes are laid out in the icon's 16 points
	pixels = 64
)

// The fills are mid-tones, which stand out from light and dark panels alike.
var (
	grey  = color.NRGBA{0x7b, 0x83, 0x8e, 0xff}
	blue  = color.NRGBA{0x2f, 0x74, 0xe0, 0xff}
	amber = color.NRGBA{0xf5, 0xa6, 0x1c, 0xff}
	red   = color.NRGBA{0xe0, 0x3e, 0x36, 0xff}
	white = color.NRGBA{0xff, 0xff, 0xff, 0xff}
	ink   = color.NRGBA{0x1c, 0x1c, 0x1e, 0xff}
)

// A design is a body with a mark on it.
type design struct {
	body, mark shape
	fill, pen  color.NRGBA
}

func designFor(s menu.Status) design {
	box := roundedBox(7.5, 3.6)
	prompt := union(stroke(0.85, point{4.6, 5.2}, point{7.4, 8}, point{4.6, 10.8}), stroke(0.85, point{9, 10.8}, point{11.6, 10.8}))
	switch {
	case s.Trouble:
		sign := triangle(1.5, point{8, 2.3}, point{14.3, 13.6}, point{1.7, 13.6})
		return design{sign, union(stroke(0.9, point{8, 5.6}, point{8, 9.3}), stroke(1.05, point{8, 12.2})), red, white}
	case s.Waiting > 9:
		plus := union(stroke(0.7, point{9.9, 8}, point{13.5, 8}), stroke(0.7, point{11.7, 6.2}, point{11.7, 9.8}))
		return design{box, union(digit(9).shifted(-2.7), plus), amber, ink}
	case s.Waiting > 0:
		return design{box, digit(s.Waiting), amber, ink}
	case s.Running:
		return design{box, prompt, blue, white}
	}
	return design{union(box.outline(1.4), prompt), union(), grey, grey}
}

// Template returns a PNG for macOS, which uses only its alpha.
func Template(s menu.Status) []byte {
	d := designFor(s)
	return encode(draw(func(p point) color.NRGBA {
		return color.NRGBA{A: uint8(255 * cover(d.body(p)) * (1 - cover(d.mark(p))))}
	}))
}

// Colour returns a PNG for a panel whose background is not known.
func Colour(s menu.Status) []byte {
	img := designFor(s).paint()
	// The tray library garbles the colour of a pixel that is partly
	// transparent, so the edge is hard, and smoothed as the panel scales it.
	for alpha := 3; alpha < len(img.Pix); alpha += 4 {
		img.Pix[alpha] = img.Pix[alpha] / 0x80 * 0xff
	}
	return encode(img)
}

// Emblem is the picture on a notification.
func Emblem() *image.NRGBA { return designFor(menu.Status{Running: true}).paint() }

func (d design) paint() *image.NRGBA {
	return draw(func(p point) color.NRGBA {
		t := cover(d.mark(p))
		mix := func(a, b uint8) uint8 { return uint8(float64(a)*(1-t) + float64(b)*t) }
		return color.NRGBA{mix(d.fill.R, d.pen.R), mix(d.fill.G, d.pen.G), mix(d.fill.B, d.pen.B), uint8(255 * cover(d.body(p)))}
	})
}

// cover is how much of a pixel a shape covers, given its distance from the pixel's centre.
func cover(distance float64) float64 { return math.Min(1, math.Max(0, 0.5-distance*pixels/grid)) }

func draw(at func(point) color.NRGBA) *image.NRGBA {
	img := image.NewNRGBA(image.Rect(0, 0, pixels, pixels))
	for y := range pixels {
		for x := range pixels {
			img.SetNRGBA(x, y, at(point{(float64(x) + 0.5) * grid / pixels, (float64(y) + 0.5) * grid / pixels}))
		}
	}
	return img
}

func encode(img image.Image) []byte {
	var b bytes.Buffer
	_ = png.Encode(&b, img) // A buffer takes any write.
	return b.Bytes()
}
