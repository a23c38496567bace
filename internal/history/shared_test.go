package history

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"pinot-router/internal/history/liststate"
	"pinot-router/internal/server/wire"
)

func storeWith(t *testing.T, entries []entry) (*reading, *liststate.List) {
	store, err := liststate.Open("store", liststate.Options{FS: vfs.NewMem()})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	q := queue{entries: entries}
	require.NoError(t, q.write(store, func() []byte { return nil }, func(int, int) {}))
	return &reading{store: store}, store.List(eventsOf("t"), liststate.ListOptions{})
}

func arrivalOn(server string, positions ...int32) sharer {
	replicas := []wire.ReplicaChange{{Server: server, IdealTo: "ONLINE"}}
	return sharer{wire.Event{Kind: wire.EventReplicasChanged, Servers: []string{server}, Replicas: replicas}, positions}
}

func TestSharedNamesReadBackAsIfSpelledOut(t *testing.T) {
	for _, c := range []struct {
		name                    string
		segments, servers       int
		namePadding, idPadding  string
		indexed                 bool
		wantEntries, wantGroups int
	}{
		{name: "events of over 500 segments", segments: 3000, servers: 4, wantEntries: 1, wantGroups: 1},
		{name: "more names than one list takes", segments: 45, servers: 4, namePadding: strings.Repeat("x", 100_000), wantEntries: 2, wantGroups: 2},
		{name: "more events than one group takes", segments: 45, servers: 30, idPadding: strings.Repeat("x", 100_000), wantEntries: 2, wantGroups: 2},
		{name: "names that are not UTF-8", segments: 45, servers: 4, namePadding: "\xff", wantEntries: 4},
		{name: "indexed", segments: 45, servers: 4, indexed: true, wantEntries: 4},
	} {
		t.Run(c.name, func(t *testing.T) {
			random := rand.New(rand.NewPCG(1, 2))
			e := event{unindexed: !c.indexed}
			for i := range c.segments {
				e.Segments = append(e.Segments, fmt.Sprintf("s%04d%s", i, c.namePadding))
			}
			want := map[string][]string{}
			for i := range c.servers {
				server := fmt.Sprint("h", i, c.idPadding)
				s := arrivalOn(server)
				for position, name := range e.Segments {
					if random.IntN(2) == 0 {
						s.positions = append(s.positions, int32(position))
						want[server] = append(want[server], name)
					}
				}
				e.sharers = append(e.sharers, s)
			}
			entries := entriesOf("t", e)
			require.Len(t, entries, c.wantEntries)
			require.Len(t, slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return e.event.sharers == nil }), c.wantGroups)

			r, list := storeWith(t, entries)
			got := map[string][]string{}
			for element, err := range list.Get(liststate.Range{Backward: true}) { // so no group begins with its names
				require.NoError(t, err)
				e, wanted, err := r.match("t", element)
				require.NoError(t, err)
				require.True(t, wanted)
				require.LessOrEqual(t, len(e.Segments), wire.MaxEventSegments)
				got[e.Servers[0]] = append(e.Segments, got[e.Servers[0]]...)
			}
			require.Equal(t, want, got)
		})
	}
}

func TestTheStoredFormOfAGroup(t *testing.T) {
	e := event{Event: wire.Event{Segments: []string{"a", "b", "c"}}, sharers: []sharer{arrivalOn("x", 0, 2), arrivalOn("y", 1)}}
	require.Equal(t, []liststate.Item{
		{
			Value: []byte(`{"kind":"replicasChanged","replicas":[{"server":"x","idealTo":"ONLINE"}],"shared":{"gaps":"AAE="},"names":["a","b","c"]}`),
			Tags:  []string{"n", "vx"},
		},
		{
			Value: []byte(`{"kind":"replicasChanged","replicas":[{"server":"y","idealTo":"ONLINE"}],"shared":{"back":1,"gaps":"AQ=="}}`),
			Tags:  []string{"n", "vy"},
		},
	}, e.groupItems())
}

func TestAnEventWhoseGroupIsEvictedDuringTheReadIsLeftOut(t *testing.T) {
	e := event{Event: wire.Event{Segments: []string{"a"}}, sharers: []sharer{arrivalOn("x", 0), arrivalOn("y", 0)}, unindexed: true}
	r, list := storeWith(t, entriesOf("t", e))
	element, err := list.First(liststate.Range{Backward: true})
	require.NoError(t, err)
	require.NoError(t, r.store.NewBatch().EvictBefore(list, element.Time+1).Commit())
	_, wanted, err := r.match("t", element)
	require.NoError(t, err)
	require.False(t, wanted)
}

func TestPositionsPastTheNamesAreDamage(t *testing.T) {
	value := []byte(`{"kind":"replicasChanged","shared":{"gaps":"AAE="},"names":["a","b"]}`)
	r, list := storeWith(t, []entry{{list: eventsOf("t"), value: value}})
	element, err := list.First(liststate.Range{})
	require.NoError(t, err)
	_, _, err = r.match("t", element)
	require.ErrorIs(t, err, liststate.ErrDamaged)
}

func FuzzPick(f *testing.F) {
	names := make([]string, 300)
	for i := range names {
		names[i] = fmt.Sprintf("%03d", i)
	}
	f.Add(gapsOf([]int32{0, 1, 299}))
	f.Add([]byte{0xac, 0x02})
	f.Add([]byte{0x80})
	f.Fuzz(func(t *testing.T, gaps []byte) {
		picked, fit := pick(names, gaps)
		if !fit {
			return
		}
		var positions []int32
		for _, name := range picked {
			positions = append(positions, int32(slices.Index(names, name)))
		}
		again, fit := pick(names, gapsOf(positions))
		require.True(t, fit)
		require.Equal(t, picked, again)
	})
}
