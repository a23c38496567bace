package taskqueue

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// dag is Helix's JobDag. Its arrays are sets: only the edges give an order.
type dag struct {
	Children map[string][]string `json:"parentsToChildren"`
	Parents  map[string][]string `json:"childrenToParents"`
	Nodes    []string            `json:"allNodes"`
}

// parseDag refuses unknown keys, as Helix does, so that rewriting loses nothing.
func parseDag(text string) (dag, error) {
	var d dag
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&d); err != nil {
		return dag{}, fmt.Errorf("its Dag: %w", err)
	}
	if decoder.More() {
		return dag{}, errors.New("its Dag is followed by other text")
	}
	return d, nil
}

// chain returns the jobs from head to tail, or says why they are not one chain.
func (d dag) chain() ([]string, error) {
	unvisited := make(map[string]bool, len(d.Nodes))
	var heads []string
	for _, name := range d.Nodes {
		switch {
		case unvisited[name]:
			return nil, fmt.Errorf("job %q is listed twice", name)
		case strings.ContainsRune(name, utf8.RuneError):
			return nil, fmt.Errorf("the name of job %q would not survive rewriting", name)
		case len(d.Parents[name]) == 0:
			heads = append(heads, name)
		}
		unvisited[name] = true
	}
	if len(d.Nodes) > 0 && len(heads) != 1 {
		return nil, fmt.Errorf("%d jobs have no parent", len(heads))
	}
	chain := make([]string, 0, len(d.Nodes))
	for next := heads; len(next) > 0; next = d.Children[next[0]] {
		name := next[0]
		if len(chain) > 0 {
			parent := chain[len(chain)-1:]
			if len(next) > 1 || !unvisited[name] || !slices.Equal(d.Parents[name], parent) {
				return nil, fmt.Errorf("the edges after job %q fork, loop or disagree", parent[0])
			}
		}
		delete(unvisited, name)
		chain = append(chain, name)
	}
	if len(unvisited) > 0 {
		return nil, fmt.Errorf("%d jobs cannot be reached from the head", len(unvisited))
	}
	if links := max(len(chain)-1, 0); edges(d.Children) != links || edges(d.Parents) != links {
		return nil, errors.New("an edge names a job that is not in the queue")
	}
	return chain, nil
}

func edges(m map[string][]string) (n int) {
	for _, to := range m {
		n += len(to)
	}
	return n
}

// encodeChain writes exactly the three keys, with no null and no empty edge
// array: any of those would stall every queue of the cluster. Edges go in chain
// order, which puts the two mentions of a name side by side for gzip.
func encodeChain(chain []string) string {
	quoted := make([]string, len(chain))
	for i, name := range chain {
		text, _ := json.Marshal(name) // a string always encodes
		quoted[i] = string(text)
	}
	var down, up []string
	for i := 1; i < len(quoted); i++ {
		down = append(down, quoted[i-1]+":["+quoted[i]+"]")
		up = append(up, quoted[i]+":["+quoted[i-1]+"]")
	}
	return `{"parentsToChildren":{` + strings.Join(down, ",") +
		`},"childrenToParents":{` + strings.Join(up, ",") +
		`},"allNodes":[` + strings.Join(quoted, ",") + `]}`
}
