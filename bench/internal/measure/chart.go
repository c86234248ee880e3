package measure

import (
	"fmt"
	"html"
	"math"
	"strings"
)

// Bar is one row of a chart: how many times faster than its baseline we are.
type Bar struct {
	Label string
	Ratio float64
}

// Chart draws ratios as SVG bars on a logarithmic scale. They start at 1x, so a
// loss points left.
func Chart(title, caption string, bars []Bar) string {
	const width, left, right, top, row = 760, 280.0, 690.0, 64, 26
	low, high := 1.0, 2.0
	for _, b := range bars {
		low, high = min(low, b.Ratio), max(high, b.Ratio)
	}
	x := func(ratio float64) float64 { return left + (right-left)*math.Log(ratio/low)/math.Log(high/low) }
	bottom := top + row*len(bars)

	var svg strings.Builder
	add := func(format string, args ...any) { fmt.Fprintf(&svg, format+"\n", args...) }
	add(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13">`, width, bottom+32)
	add(`<rect width="100%%" height="100%%" fill="white"/>`)
	add(`<text x="16" y="24" font-size="16" font-weight="bold">%s</text>`, html.EscapeString(title))
	add(`<text x="16" y="44" fill="#555">%s</text>`, html.EscapeString(caption))
	for _, tick := range []float64{0.1, 0.5, 1, 2, 5, 10, 20, 50, 100, 1000} {
		if tick >= low && tick <= high {
			add(`<path d="M%.0f %dV%d" stroke="#ccc"/>`, x(tick), top-4, bottom)
			add(`<text x="%.0f" y="%d" text-anchor="middle" fill="#555">%gx</text>`, x(tick), bottom+18, tick)
		}
	}
	for i, b := range bars {
		y := top + row*i
		from, to := min(x(1), x(b.Ratio)), max(x(1), x(b.Ratio))
		add(`<text x="%.0f" y="%d" text-anchor="end">%s</text>`, left-10, y+14, html.EscapeString(b.Label))
		add(`<rect x="%.0f" y="%d" width="%.0f" height="18" fill="#2a7ab0"/>`, from, y, max(to-from, 1))
		add(`<text x="%.0f" y="%d">%.1fx</text>`, to+6, y+14, b.Ratio)
	}
	add(`</svg>`)
	return svg.String()
}
