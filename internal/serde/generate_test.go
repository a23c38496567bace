package serde

import (
	"encoding/base64"
	"fmt"
	"strings"
	"unicode/utf16"

	"pgregory.net/rapid"
)

// usualRecord is spaced so that it takes the parsers' short cuts. Its longest strings, of 14 bytes, are read by them.
const usualRecord = `{"id":"t","simpleFields":{"a":"1",
    "b" : "2",
    "c" : "fourteen bytes",
    "b" : "\"3"},"mapFields":{"s":{"i":"A"},
    "t" : {"j":"B"},
    "u" : {"i":"A"},
    "v" : {"i":"A"},
    "fourteen bytes" : {"j":"B"},
    "s" : {"j":"B"}}}`

// author writes a valid record as no serializer would: any order, spacing and escaping, with duplicates, nulls,
// numbers and unknown members.
type author struct {
	t   *rapid.T
	out []byte
}

func oddRecord(t *rapid.T) []byte {
	a := &author{t: t}
	a.sequence("{", "}", 7, a.member)
	return append(a.out, a.pick("", "", "\n", " trailing", "{}")...)
}

func (a *author) pick(from ...string) string { return rapid.SampledFrom(from).Draw(a.t, "choice") }
func (a *author) oneIn(n int) bool           { return rapid.IntRange(1, n).Draw(a.t, "odds") == n }

func (a *author) token(text string) {
	a.out = append(append(a.out, a.pick("", "", "", "", " ", "\n    ", "\t\r")...), text...)
}

func (a *author) sequence(open, end string, most int, item func()) {
	a.token(open)
	for i := range rapid.IntRange(0, most).Draw(a.t, "items") {
		if i > 0 {
			a.token(",")
		}
		item()
	}
	a.token(end)
}

func (a *author) member() {
	name := a.pick("mapFields", "id", "mapFields", "simpleFields", "listFields", "rawPayload", "other")
	a.quoted(name)
	a.token(":")
	switch name {
	case "id":
		a.scalar()
	case "simpleFields":
		a.object(a.scalar)
	case "mapFields":
		var earlier []string
		a.object(func() { // repeats the very text of a map, as real records do
			if len(earlier) > 0 && a.oneIn(2) {
				a.token(a.pick(earlier...))
				return
			}
			start := len(a.out)
			a.object(a.scalar)
			earlier = append(earlier, string(a.out[start:]))
		})
	case "listFields":
		a.object(func() { a.sequence("[", "]", 3, a.scalar) })
	case "rawPayload":
		a.token(`"` + base64.StdEncoding.EncodeToString(rapid.SliceOfN(rapid.Byte(), 0, 7).Draw(a.t, "payload")) + `"`)
	default:
		a.anything(3)
	}
}

func (a *author) object(value func()) {
	if a.oneIn(12) {
		a.token("null")
		return
	}
	a.sequence("{", "}", 5, func() {
		a.quoted(a.text())
		a.token(":")
		value()
	})
}

func (a *author) anything(depth int) {
	switch {
	case depth == 0 || a.oneIn(3):
		a.scalar()
	case a.oneIn(2):
		a.object(func() { a.anything(depth - 1) })
	default:
		a.sequence("[", "]", 3, func() { a.anything(depth - 1) })
	}
}

func (a *author) scalar() {
	if a.oneIn(4) {
		a.token(a.pick("null", "true", "false", "0", "-0", "12", "1.50", "-2E+03", "1e-400", "12345678901234567890123"))
	} else {
		a.quoted(a.text())
	}
}

func (a *author) text() string {
	if a.oneIn(6) {
		return rapid.StringN(0, 12, -1).Draw(a.t, "text")
	}
	return a.pick("a", "b", "ab", "ONLINE", "Server_host_8098", "", "}", `"`, `\`, "/\n", "é", "\uFF5E", "😀")
}

func (a *author) quoted(s string) {
	var out strings.Builder
	escapeAll := a.oneIn(5)
	for _, r := range s {
		switch short := strings.IndexRune("\"\\/\n", r); {
		case short >= 0 && !escapeAll:
			out.WriteString([]string{`\"`, `\\`, `\/`, `\n`}[short])
		case escapeAll || r < ' ':
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&out, `\u%04x`, unit)
			}
		default:
			out.WriteRune(r)
		}
	}
	a.token(`"` + out.String() + `"`)
}

// damaged drops, replaces or inserts one ASCII byte, which mostly makes a record invalid.
func damaged(t *rapid.T, data []byte) []byte {
	at := int(rapid.Uint32().Draw(t, "at") * 2654435761 % uint32(len(data)))
	with := rapid.SampledFrom([]string{"", `"`, ",", ":", "{", "}", "[", "]", `\`, "0", "e", "-", " ", "\n"}).Draw(t, "with")
	return []byte(string(data[:at]) + with + string(data[at+rapid.IntRange(0, 1).Draw(t, "drop"):]))
}
