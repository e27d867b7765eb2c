package out

import "strings"

// cells errs on the wide side, so that a line which is said to fit does.
func cells(r rune) int {
	if r < 0x1100 || 0x1e00 <= r && r < 0x2300 {
		return 1
	}
	return 2
}

// Width is the most columns that safe text takes in a terminal.
func Width(text string) (n int) {
	for _, r := range text {
		n += cells(r)
	}
	return n
}

// split returns as much of text as fits in width, and the rest.
func split(text string, width int) (fits, rest string) {
	for i, r := range text {
		if width -= cells(r); width < 0 {
			return text[:i], text[i:]
		}
	}
	return text, ""
}

// Head cuts safe text to width, keeping its start.
func Head(text string, width int) string {
	if _, rest := split(text, width); rest == "" {
		return text
	}
	if width < 1 {
		return ""
	}
	start, _ := split(text, width-1)
	return start + "…"
}

// Tail cuts safe text to width, keeping its end: the telling part of a path or a host name.
func Tail(text string, width int) string {
	left := Width(text)
	if left <= width {
		return text
	}
	if width < 1 {
		return ""
	}
	for i, r := range text {
		if left < width {
			return "…" + text[i:]
		}
		left -= cells(r)
	}
	return "…"
}

// Wrap breaks safe text into lines of width, at spaces where it can. A width
// below 2 counts as 2, which any character fits in.
func Wrap(text string, width int) (lines []string) {
	for text != "" {
		line, rest := split(text, max(width, 2))
		if i := strings.LastIndexByte(line, ' '); rest != "" && rest[0] != ' ' && i > 0 {
			line, rest = text[:i], text[i:]
		}
		lines, text = append(lines, strings.TrimRight(line, " ")), strings.TrimLeft(rest, " ")
	}
	return lines
}

// Flow packs safe items, with sep between them, into lines of width. It breaks no item.
func Flow(items []string, sep string, width int) (lines []string) {
	for _, item := range items {
		if last := len(lines) - 1; last >= 0 && Width(lines[last]+sep+item) <= width {
			lines[last] += sep + item
		} else {
			lines = append(lines, item)
		}
	}
	return lines
}
