package taskqueue

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"pinot-router/internal/serde"
)

func parseChain(text string) ([]string, error) {
	d, err := parseDag(text)
	if err != nil {
		return nil, err
	}
	return d.chain()
}

func TestEncodedChainIsTheDagThatHelixWouldWrite(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		chain := rapid.SliceOfDistinct(rapid.StringMatching(`[a-c"\\<é ]{1,4}`), rapid.ID).Draw(t, "chain")
		got, err := parseDag(encodeChain(chain))
		want, _ := parseDag(helixDag(chain))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Fatal(err, diff)
		}
		got.Nodes = rapid.Permutation(got.Nodes).Draw(t, "allNodes")
		if back, err := got.chain(); err != nil || !slices.Equal(back, chain) {
			t.Fatalf("read back as %q, %v", back, err)
		}
	})
}

func TestEmptyChainHasNoNull(t *testing.T) {
	equal(t, "dag", encodeChain(nil), `{"parentsToChildren":{},"childrenToParents":{},"allNodes":[]}`)
}

func TestOnlyOneConsistentChainIsAccepted(t *testing.T) {
	for name, c := range map[string]struct{ down, up, nodes, want string }{
		"two heads":     {``, ``, `"a","b"`, "2 jobs have no parent"},
		"ring":          {`"a":["b"],"b":["a"]`, `"a":["b"],"b":["a"]`, `"a","b"`, "0 jobs have no parent"},
		"fork":          {`"a":["b","c"]`, `"b":["a"],"c":["a"]`, `"a","b","c"`, "fork"},
		"maps disagree": {`"a":["b"],"b":["c"]`, `"b":["a"],"c":["a"]`, `"a","b","c"`, "disagree"},
		"ring aside":    {`"b":["c"],"c":["b"]`, `"b":["c"],"c":["b"]`, `"a","b","c"`, "cannot be reached"},
		"unlisted":      {`"a":["x"]`, `"x":["a"]`, `"a"`, "fork"},
		"stray edge":    {`"x":["y"]`, ``, `"a"`, "not in the queue"},
		"twice":         {``, ``, `"a","a"`, "twice"},
		"half a rune":   {``, ``, `"\ud800"`, "would not survive"},
		"fourth key":    {`},"more":{`, ``, `"a"`, "unknown field"},
	} {
		_, err := parseChain(`{"parentsToChildren":{` + c.down + `},"childrenToParents":{` + c.up + `},"allNodes":[` + c.nodes + `]}`)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestDagMayBeLongerThanOtherStrings(t *testing.T) {
	text := strings.Repeat("x", serde.DefaultLimits().StringBytes+1)
	config, err := decodeConfig([]byte(`{"simpleFields":{"Dag":"` + text + `"}}`))
	if err != nil || config.Simple["Dag"] != text {
		t.Error(err)
	}
}

func FuzzChain(f *testing.F) {
	f.Add(helixDag([]string{"a", "b", "c"}))
	f.Fuzz(func(t *testing.T, text string) {
		chain, err := parseChain(text)
		if err != nil {
			return
		}
		if again, err := parseChain(encodeChain(chain)); err != nil || !slices.Equal(again, chain) {
			t.Fatalf("%q became %q, %v", chain, again, err)
		}
	})
}
