package liststate

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
)

var faultStride = flag.Int("fault-stride", 11, "try every nth point of failure; 1 tries them all")

// faulty is errorfs, which by itself injects nothing into a log that Pebble reuses.
func faulty(fs vfs.FS, injector errorfs.Injector) vfs.FS {
	return recreating{errorfs.Wrap(fs, injector)}
}

type recreating struct{ vfs.FS }

func (fs recreating) ReuseForWrite(from, to string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if err := fs.Rename(from, to); err != nil {
		return nil, err
	}
	return fs.Create(to, category)
}

func changesDisk(op errorfs.Op) bool {
	return op.Kind.ReadOrWrite() == errorfs.OpIsWrite && op.Kind != errorfs.OpLock && op.Kind != errorfs.OpFileClose
}

// workload creates a store and takes it through flushes, a compaction and a reopening.
// It goes on after errors, and calls acknowledged for each element that was accepted.
func workload(t *testing.T, fs vfs.FS, acknowledged func(value string)) {
	t.Helper()
	tolerate := func(err error) bool {
		t.Helper()
		if err != nil {
			require.ErrorIs(t, err, ErrDisk)
		}
		return err == nil
	}
	for round := range 2 {
		s, err := Open("/store", Options{FS: fs})
		if !tolerate(err) {
			continue
		}
		a, b, junk := s.List(ID{Key: "a"}, ListOptions{}), s.List(ID{Key: "b"}, ListOptions{}), s.List(ID{Key: "junk"}, ListOptions{})
		for i := range 2 {
			value := fmt.Sprint(round, i)
			if tolerate(s.NewBatch().AddAll(a, items(value)).AddAll(b, items(value)).Commit()) {
				acknowledged(value)
			}
			if round == 0 && i == 0 {
				tolerate(junk.AddAll(noise(1, 2*worthCompacting)))
			} else if round == 1 && i == 0 {
				tolerate(junk.Clear())
				tolerate(s.Reclaim(t.Context()))
				tolerate(s.Reclaim(t.Context())) // this flush reuses the log that the first freed
			}
		}
		tolerate(s.Close())
	}
}

// checkSurvivors opens what a workload left. Nothing acknowledged may be missing, and
// no batch may be there in part.
func checkSurvivors(t *testing.T, fs vfs.FS, acknowledged []string) {
	t.Helper()
	s, err := Open("/store", Options{FS: fs})
	require.NoError(t, err)
	defer s.Close()
	a := s.List(ID{Key: "a"}, ListOptions{})
	got := values(t, a.Get(Range{}))
	require.Equal(t, got, values(t, s.List(ID{Key: "b"}, ListOptions{}).Get(Range{})))
	// A write that was not acknowledged may survive, even when none was.
	kept := slices.DeleteFunc(got, func(value string) bool { return !slices.Contains(acknowledged, value) })
	require.True(t, slices.Equal(acknowledged, kept), "%q were acknowledged, and of those %q are left", acknowledged, kept)
	require.NoError(t, a.AddAll(items("it takes writes")))
}

func TestPowerLossBeforeAnyWriteLosesNothingAcknowledged(t *testing.T) {
	type crash struct {
		fs           *vfs.MemFS
		acknowledged []string
	}
	var mu sync.Mutex
	var crashes []crash
	var acknowledged []string
	mem, random := vfs.NewCrashableMem(), rand.New(rand.NewPCG(1, 2))
	workload(t, faulty(mem, errorfs.InjectorFunc(func(op errorfs.Op) error {
		mu.Lock()
		defer mu.Unlock()
		if changesDisk(op) {
			cfg := vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * random.IntN(3), RNG: random}
			crashes = append(crashes, crash{mem.CrashClone(cfg), slices.Clone(acknowledged)})
		}
		return nil
	})), func(value string) {
		mu.Lock()
		defer mu.Unlock()
		acknowledged = append(acknowledged, value)
	})
	require.Equal(t, 4, len(acknowledged))
	for i := 0; i < len(crashes); i += (*faultStride + 3) / 4 { // these are cheaper
		t.Run(fmt.Sprint(i), func(t *testing.T) { checkSurvivors(t, crashes[i].fs, crashes[i].acknowledged) })
	}
}

// A directory's unsynced entries reach the disk in any order.
func TestPowerLossWhileTheManifestIsReplacedLeavesAStoreThatOpens(t *testing.T) {
	mem := vfs.NewCrashableMem()
	require.NoError(t, open(t, "/store", Options{FS: mem}).Close())
	random := rand.New(rand.NewPCG(1, 2))
	var crashes []*vfs.MemFS
	s := open(t, "/store", Options{FS: faulty(mem, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpRemove && strings.Contains(op.Path, "marker.manifest") {
			for range 20 {
				crashes = append(crashes, mem.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50, RNG: random}))
			}
		}
		return nil
	}))})
	require.NoError(t, s.Close())
	require.NotEmpty(t, crashes)
	for _, fs := range crashes {
		checkSurvivors(t, fs, nil)
	}
}

// Each run fails a later operation of the workload, until none is left to fail.
func TestADiskThatFailsAtAnyPointGivesErrorsAndLosesNothing(t *testing.T) {
	for _, c := range []struct {
		name    string
		counts  func(errorfs.Op) bool
		lasting bool
		err     error
	}{
		{"one write fails", changesDisk, false, syscall.EIO},
		{"the disk fills", changesDisk, true, syscall.ENOSPC},
		{"one read fails", func(op errorfs.Op) bool { return op.Kind.ReadOrWrite() == errorfs.OpIsRead }, false, syscall.EIO},
	} {
		for n, reached := int64(1), true; reached; n += int64(*faultStride) {
			t.Run(fmt.Sprint(c.name, "/", n), func(t *testing.T) {
				var seen atomic.Int64
				var acknowledged []string
				defer func() { reached = seen.Load() >= n }()
				mem := vfs.NewCrashableMem()
				workload(t, faulty(mem, errorfs.InjectorFunc(func(op errorfs.Op) error {
					if !c.counts(op) {
						return nil
					}
					if i := seen.Add(1); i == n || c.lasting && i > n {
						return c.err
					}
					return nil
				})), func(value string) { acknowledged = append(acknowledged, value) })
				checkSurvivors(t, mem.CrashClone(vfs.CrashCloneCfg{}), acknowledged)
			})
		}
	}
}

// switchable is a disk on which, while it is full, writes to some files fail.
func switchable(suffix string) (vfs.FS, *atomic.Bool) {
	full := new(atomic.Bool)
	return faulty(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if full.Load() && changesDisk(op) && strings.HasSuffix(op.Path, suffix) {
			return syscall.ENOSPC
		}
		return nil
	})), full
}

func TestAFullDiskIsReadableAndRecoversByItself(t *testing.T) {
	fs, full := switchable("")
	s := open(t, "/store", Options{FS: fs})
	l := s.List(ID{}, ListOptions{})
	require.NoError(t, l.AddAll(items("a", "b")))

	full.Store(true)
	var last error
	for _, last = range l.Get(Range{}) { // a loop that is open must not block the failing write
		require.ErrorIs(t, l.AddAll(items("lost")), syscall.ENOSPC)
	}
	require.ErrorIs(t, last, ErrDisk)
	for range 2 {
		require.Equal(t, []string{"a", "b"}, values(t, l.Get(Range{})))
		require.ErrorIs(t, l.AddAll(items("lost")), ErrDisk)
	}
	require.NoError(t, s.Close())

	l = open(t, "/store", Options{FS: fs}).List(ID{}, ListOptions{})
	require.Equal(t, []string{"a", "b"}, values(t, l.Get(Range{})))
	full.Store(false)
	require.NoError(t, l.AddAll(items("c")))
	require.Equal(t, []string{"a", "b", "c"}, values(t, l.Get(Range{})))
}

// Pebble by itself would retry the flush for ever, with the writer stalled behind it.
func TestAWriterIsNotStalledByFlushesThatFail(t *testing.T) {
	fs, full := switchable(".sst")
	l := open(t, "/store", Options{FS: fs}).List(ID{}, ListOptions{})
	full.Store(true)
	batch, added := noise(1, 3<<20), 0
	var err error
	for err == nil && added < 10 {
		err = l.AddAll(batch)
		if err == nil {
			added++
		}
	}
	require.ErrorIs(t, err, ErrDisk)
	full.Store(false)
	require.NoError(t, l.AddAll(items("last")))
	if got := len(all(t, l.Get(Range{}))); got <= added {
		t.Errorf("%d elements are left of %d", got, added+1)
	}
}

// The store starts with a backlog of tables, which cannot be read and so not compacted.
func TestAWriterIsNotStalledByCompactionsThatFail(t *testing.T) {
	var failing atomic.Bool
	fs := faulty(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if failing.Load() && op.Kind == errorfs.OpFileReadAt && strings.HasSuffix(op.Path, ".sst") {
			return syscall.EIO
		}
		return nil
	}))
	opts := pebbleOptions(fs, pebbleLogger{zap.NewNop().Sugar(), newFailStop(nil, "")})
	opts.DisableAutomaticCompactions, opts.L0StopWritesThreshold = true, 100
	require.NoError(t, open(t, "/store", Options{FS: fs}).Close())
	db, err := pebble.Open("/store", opts)
	require.NoError(t, err)
	for range maxSublevels {
		require.NoError(t, errors.Join(db.Set([]byte(metadataKey), nil, nil), db.Flush()))
	}
	require.NoError(t, db.Close())

	s := &Store{dir: "/store", opts: Options{FS: fs, Logger: zap.NewNop()}}
	failing.Store(true)
	e, err := s.openEngine(openWritable)
	if err == nil {
		e.flushed.Store(true)
		err = e.throttle()
		require.NoError(t, e.db.Close())
	}
	require.ErrorIs(t, err, syscall.EIO)
}

func TestOpenSurvivesAFailureOfAnyListing(t *testing.T) {
	for n := int64(1); n <= 20; n++ {
		mem := vfs.NewMem()
		s := open(t, "/store", Options{FS: mem})
		require.NoError(t, errors.Join(s.SetMetadata([]byte("to be compacted")), s.Close()))
		var seen atomic.Int64
		s, err := Open("/store", Options{FS: faulty(mem, errorfs.InjectorFunc(func(op errorfs.Op) error {
			if op.Kind == errorfs.OpList && seen.Add(1) == n {
				return syscall.EIO
			}
			return nil
		}))})
		if err == nil {
			require.NoError(t, s.SetMetadata(nil))
			err = s.Close() // sealing lists the directory too
		}
		if err != nil {
			require.ErrorIs(t, err, ErrDisk)
		}
		if seen.Load() < n {
			return
		}
	}
	t.Error("Open lists the directory more often than this test tries")
}

func TestAFailedCheckpointLeavesNothingAndSparesTheStore(t *testing.T) {
	fs, full := switchable(pendingMarkerName)
	s := open(t, "/store", Options{FS: fs})
	full.Store(true)
	require.ErrorIs(t, s.Checkpoint("/copy"), ErrDisk)
	if _, err := fs.Stat("/copy"); err == nil {
		t.Error("half a checkpoint was left")
	}
	require.NoError(t, s.SetMetadata([]byte("still works")))
}

func TestAnInterruptedMergeHasEachElementOnceAndCanBeFinished(t *testing.T) {
	mem := vfs.NewCrashableMem()
	var syncsLeft atomic.Int64
	s := open(t, "/store", Options{FS: faulty(mem, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileSyncData && strings.HasSuffix(op.Path, ".log") && syncsLeft.Add(-1) == 0 {
			return syscall.EIO
		}
		return nil
	}))})
	list := func(namespace string) *List { return s.List(ID{"k", namespace}, ListOptions{}) }
	require.NoError(t, list("from").AddAll(noise(50, 100_000, "t")))
	require.NoError(t, s.Reclaim(t.Context()))
	want := all(t, list("from").Get(Range{}))

	syncsLeft.Store(3)
	if err := s.MergeNamespaces("k", "to", "from"); !errors.Is(err, ErrDisk) {
		t.Fatalf("the merge was not interrupted: %v", err)
	}
	moved, left := all(t, list("to").ByTag("t", Range{})), all(t, list("from").ByTag("t", Range{}))
	if len(moved) == 0 || len(left) == 0 {
		t.Fatalf("%d moved and %d left", len(moved), len(left))
	}
	require.Equal(t, want, slices.Concat(moved, left))
	require.NoError(t, s.MergeNamespaces("k", "to", "from"))
	require.Equal(t, want, all(t, list("to").Get(Range{})))
}
