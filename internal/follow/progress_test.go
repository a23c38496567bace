package follow_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"pinot-router/internal/follow"
	"pinot-router/internal/sim/synth"
	"pinot-router/internal/sim/tabletest"
)

// A whole replacement falls before every request, which is the highest rate of writes that a reader can tell apart.
func TestNoRateOfReplacementsStarvesATable(t *testing.T) {
	t.Run("small", func(t *testing.T) { replaceBeforeEveryRequest(t, false) })
	t.Run("large", func(t *testing.T) { replaceBeforeEveryRequest(t, true) })
}

func replaceBeforeEveryRequest(t *testing.T, large bool) {
	table := tabletest.New("t_OFFLINE", "s0000")
	tree := newSpy(t, tabletest.Cluster(table))
	tree.large = large
	const patience = 2000
	var mu sync.Mutex
	replacements := 0
	tree.onRead(func(path string) {
		mu.Lock()
		defer mu.Unlock()
		if !strings.Contains(path, "t_OFFLINE") || replacements == patience {
			return
		}
		replacements++
		from, to := table.Segments[0], tabletest.Segment(fmt.Sprintf("s%04d", replacements), 1, 100)
		table.Segments = []synth.Segment{from, to}
		table.Lineage = []synth.LineageEntry{{From: []string{from.Name}, To: []string{to.Name}, State: "IN_PROGRESS"}}
		writes := []synth.Part{table.LineageRecord(), table.IdealState(), table.ExternalView()}
		table.Segments = table.Segments[1:]
		table.Lineage[0].State = "COMPLETED"
		if err := synth.Put(tree, append(writes, table.LineageRecord(), table.IdealState(), table.ExternalView())...); err != nil {
			t.Error(err)
		}
	})
	f := loaded(t, tree, follow.Options{})
	require.True(t, f.Ready())
	for previous := ""; ; {
		require.NoError(t, f.CatchUp(t.Context(), "t_OFFLINE"))
		got := served(f, "SELECT * FROM t")
		require.Regexp(t, `^s\d{4}$`, got)
		if previous == "" {
			require.Less(t, got, fmt.Sprintf("s%04d", patience), "nothing was published until the writes stopped")
		}
		if got == fmt.Sprintf("s%04d", patience) {
			break
		}
		previous = got
	}
}
