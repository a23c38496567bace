package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"pinot-router/internal/routing"
)

func printJSON[T any](out io.Writer, value T) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// printable quotes text that holds a control character, so that names from the cluster cannot drive the terminal.
func printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}

// columns prints aligned rows.
type columns struct{ *tabwriter.Writer }

func newColumns(out io.Writer, headings ...string) columns {
	c := columns{tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)}
	if len(headings) > 0 {
		c.row(headings...)
	}
	return c
}

func (c columns) row(cells ...string) {
	safe := make([]string, len(cells))
	for i, cell := range cells {
		safe[i] = printable(cell)
	}
	fmt.Fprintln(c, strings.Join(safe, "\t"))
}

// page collects text for people.
type page struct{ bytes.Buffer }

// line formats one line. Text among the arguments is made printable.
func (p *page) line(format string, args ...any) {
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			args[i] = printable(text)
		}
	}
	fmt.Fprintf(p, format+"\n", args...)
}

// table prints aligned rows, indented.
func (p *page) table(indent string, rows [][]string) {
	c := newColumns(p)
	for _, cells := range rows {
		for len(cells) > 1 && cells[len(cells)-1] == "" {
			cells = cells[:len(cells)-1]
		}
		cells[0] = indent + printable(cells[0])
		c.row(cells...)
	}
	_ = c.Flush() // a buffer takes every write
}

func (p *page) freshness(f routing.Freshness) {
	if f.Stale {
		p.line("Stale since %s: %s", utc(f.StaleSinceMs), f.StaleReason)
	}
}

func utc(epochMs int64) string {
	return time.UnixMilli(epochMs).UTC().Format("2006-01-02T15:04:05.000Z")
}

// counted puts a number before a noun.
func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// someOf joins the first names of a longer list.
func someOf(names []string, total int) string {
	text := strings.Join(names, ", ")
	if more := total - len(names); more > 0 && len(names) > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return text
}
