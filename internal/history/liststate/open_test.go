package liststate

import (
	"bytes"
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var writeFixture = flag.Bool("write-fixture", false, "write the fixture of the current format, if there is none")

// fixture returns a scratch copy of a store that format 1 wrote. It must open for ever.
func fixture(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), "store")
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/format1")))
	return dir
}

func createFixture(t *testing.T) {
	dir := fmt.Sprint("testdata/format", Format)
	require.NoError(t, os.MkdirAll("testdata", 0o750))
	require.NoError(t, os.Mkdir(dir, 0o750))
	s := open(t, dir, Options{Now: func() time.Time { return time.UnixMilli(1_800_000_000_000) }})
	arrivals, events := s.List(ID{"t", "arrivals"}, ListOptions{}), s.List(ID{"t", "events"}, ListOptions{Order: Event})
	require.NoError(t, arrivals.Add(Item{Value: []byte("in a table"), Tags: []string{"x", "y"}}))
	require.NoError(t, events.AddAll([]Item{
		{Value: []byte("evicted"), Time: -9, Tags: []string{"x"}},
		{Value: []byte("late"), Time: 3 * dayMillis, Tags: []string{"x"}},
		{Value: []byte("negative"), Time: -1, Tags: []string{"x"}},
	}))
	require.NoError(t, s.Reclaim(t.Context()))
	require.NoError(t, s.NewBatch().EvictBefore(events, -5).SetMetadata([]byte("metadata")).Commit())
	require.NoError(t, arrivals.AddAll(items("in the log")))
	require.NoError(t, s.Close())
}

func TestFormat1StillOpens(t *testing.T) {
	if *writeFixture {
		createFixture(t)
	}
	s := open(t, fixture(t), Options{Now: func() time.Time { return time.UnixMilli(0) }})
	lists, err := s.Lists()
	require.NoError(t, err)
	require.Equal(t, []ListInfo{{ID{"t", "events"}, Event, -5}, {ID{"t", "arrivals"}, Arrival, math.MinInt64}}, lists)
	metadata, err := s.Metadata()
	require.NoError(t, err)
	require.Equal(t, "metadata", string(metadata))
	require.Equal(t, "53C42NIT24MEFTLDX7R6XXS5PD", s.Identity())

	events, arrivals := s.List(lists[0].ID, ListOptions{}), s.List(lists[1].ID, ListOptions{})
	require.Equal(t, []plain{{Position{-1, 4}, "negative", []string{"x"}}, {Position{3 * dayMillis, 3}, "late", []string{"x"}}},
		all(t, events.ByTag("x", Range{})))
	require.NoError(t, arrivals.AddAll(items("new")))
	const at = 1_800_000_000_000
	require.Equal(t, []plain{{Position{at, 1}, "in a table", []string{"x", "y"}}, {Position{at, 5}, "in the log", nil}, {Position{at, 6}, "new", nil}},
		all(t, arrivals.Get(Range{})))
}

// files is a directory's contents, but for the empty lock file.
func files(t *testing.T, dir string) map[string]string {
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	contents := map[string]string{}
	for _, entry := range entries {
		if entry.Name() != "LOCK" { // closing it here would give up this process's lock
			data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
			require.NoError(t, err)
			contents[entry.Name()] = string(data)
		}
	}
	return contents
}

// closeCompacted leaves Pebble nothing to flush or compact when the store is next opened.
// Its tables then stay as they are while a test reads or edits them.
func closeCompacted(t *testing.T, s *Store) {
	require.NoError(t, s.engine.db.Compact(t.Context(), []byte{0}, []byte{0xff}, false))
	require.NoError(t, s.Close())
}

// edit changes the files that match a pattern; nil removes them.
func edit(t *testing.T, dir, pattern string, change func([]byte) []byte) {
	names, err := filepath.Glob(filepath.Join(dir, pattern))
	if err != nil || len(names) == 0 {
		t.Fatalf("no %s: %v", pattern, err)
	}
	for _, name := range names {
		data, err := os.ReadFile(name)
		require.NoError(t, err)
		if change == nil {
			require.NoError(t, os.Remove(name))
		} else {
			require.NoError(t, os.WriteFile(name, change(data), 0o600))
		}
	}
}

func flipAt(offset int) func([]byte) []byte {
	return func(data []byte) []byte {
		if len(data) > offset {
			data[offset] ^= 0x40
		}
		return data
	}
}

func TestOpenRefusesAndLeavesUntouched(t *testing.T) {
	text := func(s string) func([]byte) []byte { return func([]byte) []byte { return []byte(s) } }
	for _, c := range []struct {
		name, pattern string
		change        func([]byte) []byte
		want          error
	}{
		{"newer format", markerName, text("liststate format 2\nand more\n"), ErrNewerFormat},
		{"another program's Pebble", markerName, nil, ErrForeign},
		{"garbled marker", markerName, text("\x00\x00"), ErrDamaged},
		{"no manifest", "MANIFEST-*", nil, ErrDamaged},
		{"no pointer to the manifest", "marker.manifest.*", nil, ErrDamaged},
		{"garbled manifest", "MANIFEST-*", flipAt(10), ErrDamaged},
		{"garbled options", "OPTIONS-*", text("nonsense"), ErrDamaged},
		{"missing table", "*.sst", nil, ErrDamaged},
		{"short table", "*.sst", func(data []byte) []byte { return data[:len(data)/2] }, ErrDamaged},
		{"flipped bit in a table", "*.sst", flipAt(20), ErrDamaged},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := fixture(t)
			edit(t, dir, c.pattern, c.change)
			before := files(t, dir)
			for range 2 { // the first refusal must not keep the lock
				_, err := Open(dir, Options{})
				require.ErrorIs(t, err, c.want)
				if !strings.HasPrefix(err.Error(), dir) {
					t.Errorf("the error does not name the directory: %v", err)
				}
			}
			require.Equal(t, before, files(t, dir))
		})
	}
}

func TestOpenRefusesAFileAndADirectoryOfOtherThings(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(dir+"/notes.txt", []byte("mine"), 0o600))
	for _, path := range []string{dir, dir + "/notes.txt"} {
		_, err := Open(path, Options{})
		require.ErrorIs(t, err, ErrForeign)
	}
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Equal(t, 1, len(entries))
}

func TestOpenRefusesAStoreInUse(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir+"/store", Options{})
	require.NoError(t, os.Symlink("store", dir+"/link"))
	for _, name := range []string{"/store", "/link"} {
		_, err := Open(dir+name, Options{})
		require.ErrorIs(t, err, ErrLocked)
	}
	if out, _ := child(t, "open", dir+"/store").CombinedOutput(); !bytes.Contains(out, []byte(ErrLocked.Error())) {
		t.Errorf("another process got: %s", out)
	}
	require.NoError(t, s.SetMetadata([]byte("still works")))
}

func TestDamageDeepInATable(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, Options{})
	require.NoError(t, s.List(ID{}, ListOptions{Order: Event}).AddAll(noise(1000, 200)))
	closeCompacted(t, s)
	edit(t, dir, "*.sst", flipAt(100_000))
	edit(t, dir, sealName, nil) // as after a crash

	before := files(t, dir)
	_, err := Open(dir, Options{})
	require.ErrorIs(t, err, ErrDamaged)
	require.Equal(t, before, files(t, dir))

	// Once damage is met in an open store, writing ends and the rest is readable.
	edit(t, dir, "*.sst", flipAt(100_000))
	l := open(t, dir, Options{}).List(ID{}, ListOptions{Order: Event})
	edit(t, dir, "*.sst", flipAt(100_000))
	_, err = Take(l.Get(Range{}), 1000)
	require.ErrorIs(t, err, ErrDamaged)
	before = files(t, dir)
	require.ErrorIs(t, l.Clear(), ErrDamaged)
	require.Equal(t, 100, len(all(t, l.Get(Range{From: new(int64(900))}))))
	require.Equal(t, before, files(t, dir))
}

func TestDamageInTheMiddleOfTheLogIsNotTakenForItsEnd(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, Options{})
	for range 4 {
		require.NoError(t, s.List(ID{}, ListOptions{}).AddAll(noise(1, 40_000)))
	}
	require.NoError(t, s.Close())
	edit(t, dir, sealName, nil)
	edit(t, dir, "*.log", func(data []byte) []byte { return flipAt(1000)(data[:len(data)-1]) }) // as after a crash
	_, err := Open(dir, Options{})
	require.ErrorIs(t, err, ErrDamaged)
}

// childVariable makes the test binary play a role instead of running tests.
const childVariable = "LISTSTATE_TEST_CHILD"

func child(tb testing.TB, role string, args ...string) *exec.Cmd {
	self, err := os.Executable()
	require.NoError(tb, err)
	cmd := exec.CommandContext(tb.Context(), self, args...)
	cmd.Env = append(os.Environ(), childVariable+"="+role)
	return cmd
}

func runChild(role string, args []string) int {
	var err error
	if role == "open" {
		_, err = Open(args[0], Options{})
	} else {
		err = runLifeCycle(role, args[0], args[1])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}
