package report

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Terminal makes text from a log, a profile or a cluster safe to print as part of one line. Line
// breaks, escape sequences, direction overrides and invalid bytes are shown as Go would escape them.
func Terminal(text string) string { return printable(text, "") }

// Lines is Terminal for text that may keep its lines.
func Lines(text string) string { return printable(text, "\n\t") }

func printable(text, keep string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, `\x%02x`, text[0])
		case unicode.IsGraphic(r) || strings.ContainsRune(keep, r):
			out.WriteRune(r)
		default:
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
		text = text[size:]
	}
	return out.String()
}

var (
	// markup is what Markdown, with the additions of GitHub and GitLab, acts on within a line.
	markup      = regexp.MustCompile("[\\\\`*_\\[\\]<>|&~#$@{]")
	autolink    = regexp.MustCompile(`(?i)(www)(\.)|(:)(//)`)
	listMarker  = regexp.MustCompile(`^(\d*)([-+.)])( |$|-)`)
	backtickRun = regexp.MustCompile("`+")
)

// Inline makes text literal in a Markdown paragraph, list item or table cell.
func Inline(text string) string {
	text = markup.ReplaceAllString(strings.TrimSpace(Terminal(text)), `\$0`)
	text = autolink.ReplaceAllString(text, `$1\$2$3$4`)
	return listMarker.ReplaceAllString(text, `$1\$2$3`)
}

// cell is Inline for text that may keep its lines.
func cell(text string) string {
	lines := strings.Split(text, "\n")
	for i := range lines {
		lines[i] = Inline(lines[i])
	}
	return strings.Join(lines, "<br>")
}

// fenced makes text a Markdown code block that nothing in it can close.
func fenced(text string) string {
	fence := "```"
	for _, run := range backtickRun.FindAllString(text, -1) {
		if len(run) >= len(fence) {
			fence = run + "`"
		}
	}
	return fence + "text\n" + Lines(text) + "\n" + fence
}
