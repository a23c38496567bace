package liststate

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
)

// written returns an open store with a table, a log that is kept for reuse, and "0" to "4" in its live log.
func written(t *testing.T) (s *Store, dir string) {
	dir = t.TempDir()
	s = open(t, dir, Options{})
	require.NoError(t, s.List(ID{Key: "table"}, ListOptions{}).AddAll(items("flushed")))
	require.NoError(t, s.Reclaim(t.Context()))
	for i := range 5 {
		require.NoError(t, s.List(ID{}, ListOptions{}).AddAll(items(fmt.Sprint(i))))
	}
	return s, dir
}

// restore puts files in a new directory /store.
func restore(t *testing.T, contents map[string]string) *vfs.MemFS {
	mem := vfs.NewMem()
	require.NoError(t, mem.MkdirAll("/store", 0o750))
	for name, text := range contents {
		require.NoError(t, writePending(mem, "/store", name, text))
		require.NoError(t, publish(mem, "/store", name))
	}
	return mem
}

// requireRefused opens a store in which one file has another text, and checks that nothing changes.
func requireRefused(t *testing.T, contents map[string]string, name, text string) {
	t.Helper()
	contents = maps.Clone(contents)
	contents[name] = text
	mem := restore(t, contents)
	_, err := Open("/store", Options{FS: mem})
	if name != markerName || !errors.Is(err, ErrNewerFormat) { // the marker's digit may flip to a greater one
		require.ErrorIs(t, err, ErrDamaged, "%s as %q", name, text)
	}
	names, err := mem.List("/store")
	require.NoError(t, err)
	after := map[string]string{}
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return name == "LOCK" }) {
		data, err := readFile(mem, "/store/"+name)
		require.NoError(t, err)
		after[name] = string(data)
	}
	require.Equal(t, contents, after)
}

func flipped(text string, offset int) string {
	data := []byte(text)
	data[offset] ^= 1 << (offset % 8)
	return string(data)
}

func newestLog(t *testing.T, dir string) string {
	logs, err := filepath.Glob(filepath.Join(dir, "*.log"))
	require.NoError(t, err)
	return filepath.Base(slices.Max(logs))
}

func TestAfterCloseAnyChangeOfAnyFileIsDamage(t *testing.T) {
	s, dir := written(t)
	require.NoError(t, s.Close())
	contents := files(t, dir)
	for name, text := range contents {
		for i := range len(text) {
			requireRefused(t, contents, name, flipped(text, i))
			requireRefused(t, contents, name, text[:i])
		}
		requireRefused(t, contents, name, text+"\x00")
		if name != sealName && name != markerName {
			without := maps.Clone(contents)
			delete(without, name)
			requireRefused(t, without, sealName, contents[sealName])
		}
	}
}

func TestAStrayFileNeitherIsDamageNorHidesIt(t *testing.T) {
	s, dir := written(t)
	require.NoError(t, os.Mkdir(filepath.Join(dir, "lost+found"), 0o750))
	require.NoError(t, s.Close())
	require.NoError(t, os.Remove(filepath.Join(dir, "lost+found")))
	contents := files(t, dir)
	contents["999999.log.bak"] = "a copy"
	log := newestLog(t, dir)
	requireRefused(t, contents, log, "")
	require.Len(t, all(t, open(t, "/store", Options{FS: restore(t, contents)}).List(ID{}, ListOptions{}).Get(Range{})), 5)
}

func TestACrashsTornTailIsDroppedEvenIfTheStoreWasSealedBefore(t *testing.T) {
	s, dir := written(t)
	closeCompacted(t, s)
	s = open(t, dir, Options{})
	s.engine.db.TestOnlyWaitForCleaning() // of the last opening's logs, manifest and options
	l := s.List(ID{}, ListOptions{})
	log := newestLog(t, dir)
	require.NoError(t, l.AddAll(items("5")))
	synced := files(t, dir)[log]
	require.NoError(t, l.AddAll(items("torn")))
	contents := files(t, dir)
	whole := contents[log]
	require.Greater(t, len(whole), len(synced))

	for i := len(synced); i < len(whole); i += 7 {
		for _, contents[log] = range []string{whole[:i], flipped(whole, i)} {
			s := open(t, "/store", Options{FS: restore(t, contents)})
			require.Equal(t, []string{"0", "1", "2", "3", "4", "5"}, values(t, s.List(ID{}, ListOptions{}).Get(Range{})))
			require.NoError(t, s.Close())
		}
	}
}

func TestASealSurvivesAPowerLossThoughAFileWasNeverSynced(t *testing.T) {
	mem := vfs.NewCrashableMem()
	s := open(t, "/store", Options{FS: mem})
	leftover, err := mem.Create("/store/MANIFEST-000000", vfs.WriteCategoryUnspecified)
	require.NoError(t, err)
	_, err = leftover.Write([]byte("what a failed write left"))
	require.NoError(t, errors.Join(err, leftover.Close(), s.Close()))
	checkSurvivors(t, mem.CrashClone(vfs.CrashCloneCfg{}), nil)
}

func TestAVersionThatKnowsNoSealsMayWriteInBetween(t *testing.T) {
	s, dir := written(t)
	require.NoError(t, s.Close())
	db, err := pebble.Open(dir, pebbleOptions(vfs.Default, pebbleLogger{zap.NewNop().Sugar(), newFailStop(nil, "")}))
	require.NoError(t, err)
	require.NoError(t, errors.Join(db.Set([]byte(metadataKey), []byte("older"), pebble.Sync), db.Close()))
	require.FileExists(t, filepath.Join(dir, sealName))

	metadata, err := open(t, dir, Options{}).Metadata()
	require.NoError(t, err)
	require.Equal(t, "older", string(metadata))
}

func TestWithoutASealDamageInAClosedLogIsFound(t *testing.T) {
	dir := fixture(t)
	contents := files(t, dir)
	log := newestLog(t, dir)
	const trailerSize = 11
	records := len(contents[log]) - trailerSize
	require.Contains(t, contents[log][:records], "in the log")
	for i := range records {
		requireRefused(t, contents, log, flipped(contents[log], i))
	}
}
