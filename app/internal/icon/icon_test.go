package icon

import (
	"bytes"
	"image/color"
	"image/png"
	"math"
	"testing"

	"nd7/app/internal/menu"
)

func TestEachStateHasAShapeOfItsOwn(t *testing.T) {
	states := []menu.Status{{}, {Running: true}, {Trouble: true, Waiting: 1}}
	for n := 1; n <= 10; n++ {
		states = append(states, menu.Status{Running: true, Waiting: n})
	}
	seen := map[string]menu.Status{}
	for _, s := range states {
		template := Template(s)
		if other, ok := seen[string(template)]; ok {
			t.Errorf("%+v looks like %+v", s, other)
		}
		seen[string(template)] = s
		everyPixel(t, template, func(c color.NRGBA) bool { return c == color.NRGBA{A: c.A} })
		everyPixel(t, Colour(s), func(c color.NRGBA) bool { return c.A == 0 || c.A == 0xff })
	}
}

func everyPixel(t *testing.T, data []byte, good func(color.NRGBA) bool) {
	t.Helper()
	img, err := png.Decode(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	for i := range pixels * pixels {
		if c := img.At(i%pixels, i/pixels).(color.NRGBA); !good(c) {
			t.Fatalf("pixel %d is %v", i, c)
		}
	}
}

// contrast is WCAG's ratio.
func contrast(a, b color.NRGBA) float64 {
	light := func(c color.NRGBA) float64 {
		linear := func(v uint8) float64 { return math.Pow((float64(v)/255+0.055)/1.055, 2.4) }
		return 0.05 + 0.2126*linear(c.R) + 0.7152*linear(c.G) + 0.0722*linear(c.B)
	}
	return max(light(a)/light(b), light(b)/light(a))
}

func TestLegibleOnLightAndDarkPanels(t *testing.T) {
	for _, s := range []menu.Status{{}, {Running: true}, {Waiting: 1}, {Trouble: true}} {
		d := designFor(s)
		for _, panel := range []color.NRGBA{{0xf6, 0xf5, 0xf4, 0xff}, {0x2d, 0x2d, 0x2d, 0xff}} {
			if best := max(contrast(d.fill, panel), contrast(d.pen, d.fill)); best < 3 {
				t.Errorf("%+v on %v: %.1f", s, panel, best)
			}
		}
	}
}
