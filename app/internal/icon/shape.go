package icon

import (
	"math"
	"slices"
)

type point struct{ x, y float64 }

// A shape gives a point's distance from its edge, which is negative inside.
type shape func(point) float64

func union(shapes ...shape) shape {
	return func(p point) float64 {
		d := math.Inf(1)
		for _, s := range shapes {
			d = min(d, s(p))
		}
		return d
	}
}

func (s shape) shifted(dx float64) shape {
	return func(p point) float64 { return s(point{p.x - dx, p.y}) }
}

func (s shape) outline(width float64) shape {
	return func(p point) float64 { return math.Abs(s(p)+width/2) - width/2 }
}

func roundedBox(half, radius float64) shape {
	return func(p point) float64 {
		x, y := math.Abs(p.x-grid/2)-half+radius, math.Abs(p.y-grid/2)-half+radius
		return math.Hypot(max(x, 0), max(y, 0)) + min(max(x, y), 0) - radius
	}
}

// stroke is a round pen of that radius, drawn through the points.
func stroke(radius float64, path ...point) shape {
	return func(p point) float64 {
		squared := math.Inf(1)
		for i, b := range path {
			a := path[max(i-1, 0)]
			dx, dy, t := b.x-a.x, b.y-a.y, 0.0
			if a != b {
				t = min(1, max(0, ((p.x-a.x)*dx+(p.y-a.y)*dy)/(dx*dx+dy*dy)))
			}
			x, y := p.x-a.x-t*dx, p.y-a.y-t*dy
			squared = min(squared, x*x+y*y)
		}
		return math.Sqrt(squared) - radius
	}
}

// triangle takes its corners clockwise, and rounds them.
func triangle(radius float64, a, b, c point) shape {
	edge := stroke(radius, a, b, c, a)
	return func(p point) float64 {
		right := func(from, to point) bool { return (to.x-from.x)*(p.y-from.y) > (to.y-from.y)*(p.x-from.x) }
		if right(a, b) && right(b, c) && right(c, a) {
			return -radius
		}
		return edge(p)
	}
}

// arc runs between two angles, in degrees clockwise from three o'clock, around (8, y).
func arc(y, rx, ry, from, to float64) (path []point) {
	const steps = 16
	for i := range steps + 1 {
		sin, cos := math.Sincos((from + (to-from)*float64(i)/steps) * math.Pi / 180)
		path = append(path, point{grid/2 + rx*cos, y + ry*sin})
	}
	return path
}

// digit draws 1 to 9.
func digit(n int) shape {
	paths := [...][]point{
		1: {{6.2, 5.5}, {8.5, 4}, {8.5, 12}},
		2: append(arc(6.2, 2.3, 2.2, 195, 395), point{5.7, 12}, point{10.5, 12}),
		3: slices.Concat(arc(5.9, 2.1, 1.9, 205, 450), arc(9.9, 2.4, 2.1, 270, 515)),
		4: {{9.4, 12}, {9.4, 4}, {5.1, 9.9}, {10.9, 9.9}},
		5: append([]point{{10, 4}, {6.4, 4}}, arc(9.4, 2.5, 2.6, 228, 505)...),
		6: append([]point{{8.8, 4}}, arc(9.6, 2.4, 2.4, 205, -155)...),
		7: {{5.6, 4}, {10.4, 4}, {7.1, 12}},
		8: slices.Concat(arc(5.85, 2, 1.85, 90, 450), arc(9.85, 2.4, 2.15, 270, 630)),
		9: append([]point{{7.2, 12}}, arc(6.4, 2.4, 2.4, 25, -335)...),
	}
	return stroke(0.85, paths[n]...)
}
