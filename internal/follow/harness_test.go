package follow_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"pinot-router/internal/follow"
	"pinot-router/internal/routing"
	"pinot-router/internal/routing/query"
	"pinot-router/internal/sim/synth"
	"pinot-router/internal/zkwatch"
	"pinot-router/internal/zkwatch/memtree"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// fataler is a *testing.T or a *rapid.T.
type fataler interface {
	Helper()
	require.TestingT
	Fatal(args ...any)
}

// spy is a tree that tells of each read before it happens, and can lose events.
type spy struct {
	*memtree.Tree
	fetched atomic.Int64 // znodes, in atomic reads

	mu     sync.Mutex
	before func(path string)
	deaf   bool
	legacy bool // like ZooKeeper 3.5, it cannot read several znodes at once
	large  bool // every znode says that it is a megabyte larger, so no table is fetched whole
}

func newSpy(t fataler, cluster synth.Cluster) *spy {
	s := &spy{Tree: memtree.New()}
	require.NoError(t, synth.Put(s, cluster))
	return s
}

func (s *spy) onRead(before func(path string)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.before = before
}

func (s *spy) loseEvents(lose bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.deaf = lose
}

func (s *spy) reading(paths ...string) {
	s.mu.Lock()
	before := s.before
	s.mu.Unlock()
	for _, path := range paths {
		if before != nil {
			before(path)
		}
	}
}

// reads starts a list of the paths that are read.
func (s *spy) reads() (sofar func() []string) {
	var mu sync.Mutex
	var paths []string
	s.onRead(func(path string) {
		mu.Lock()
		defer mu.Unlock()
		paths = append(paths, path)
	})
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(paths)
	}
}

func (s *spy) Connect(ctx context.Context, subtrees []string, changed func(string)) (zkwatch.Link, error) {
	link, err := s.Tree.Connect(ctx, subtrees, func(path string) {
		s.mu.Lock()
		deaf := s.deaf
		s.mu.Unlock()
		if !deaf {
			changed(path)
		}
	})
	return spiedLink{link, s}, err
}

type spiedLink struct {
	zkwatch.Link
	spy *spy
}

func (l spiedLink) Get(ctx context.Context, path string) (zkwatch.Node, error) {
	l.spy.reading(path)
	n, err := l.Link.Get(ctx, path)
	n.Stat = l.resized(n.Stat, err)
	return n, err
}

func (l spiedLink) resized(stat zkwatch.Stat, err error) zkwatch.Stat {
	if l.spy.large && err == nil {
		stat.DataLength += 1 << 20
	}
	return stat
}

func (l spiedLink) Info() zkwatch.Info {
	info := l.Link.Info()
	if l.spy.legacy {
		info.Mode = zkwatch.OneShot
	}
	return info
}

func (l spiedLink) Stat(ctx context.Context, path string) (zkwatch.Stat, error) {
	l.spy.reading(path)
	stat, err := l.Link.Stat(ctx, path)
	return l.resized(stat, err), err
}

func (l spiedLink) GetMany(ctx context.Context, paths []string, each func(int, zkwatch.Node, error)) error {
	l.spy.reading(paths...)
	return l.Link.GetMany(ctx, paths, each)
}

func (l spiedLink) StatMany(ctx context.Context, paths []string, each func(int, zkwatch.Stat, error)) error {
	for i, path := range paths {
		stat, err := l.Stat(ctx, path)
		if err != nil && !zkwatch.AboutZnode(err) {
			return err
		}
		each(i, stat, err)
	}
	return nil
}

func (l spiedLink) GetTogether(ctx context.Context, paths []string, bytes int) ([]zkwatch.Result, bool, error) {
	if !l.spy.legacy {
		l.spy.reading(paths...)
		l.spy.fetched.Add(int64(len(paths)))
		results, atomic, err := l.Link.GetTogether(ctx, paths, bytes)
		for i, r := range results {
			results[i].Stat = l.resized(r.Stat, r.Err)
		}
		return results, atomic, err
	}
	results := make([]zkwatch.Result, len(paths))
	for i, path := range paths {
		n, err := l.Get(ctx, path)
		if err != nil && !zkwatch.AboutZnode(err) {
			return nil, false, err
		}
		results[i] = zkwatch.Result{Node: n, Err: err}
	}
	return results, false, nil
}

// run starts a follower, and returns what stops it.
func run(t fataler, f *follow.Follower) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- f.Run(ctx) }()
	return func() {
		cancel()
		require.NoError(t, <-done)
	}
}

// loaded runs a follower for the length of a test, and waits for its first load.
func loaded(t *testing.T, source zkwatch.Source, opts follow.Options) *follow.Follower {
	f := follow.New(source, opts)
	t.Cleanup(run(t, f))
	require.NoError(t, f.Settle(t.Context()))
	return f
}

// served lists the segments that a query is sent to, followed by "stale" if the answer is, or else gives the error.
func served(f *follow.Follower, sql string) string {
	answer, err := query.Route(f.Router().View(), query.Request{SQL: sql})
	if err != nil {
		return err.Error()
	}
	var segments []string
	for _, table := range answer.Tables {
		for _, share := range table.Servers {
			segments = slices.AppendSeq(segments, share.Segments.All())
		}
	}
	slices.Sort(segments)
	if answer.Stale.Is() {
		segments = append(segments, "stale")
	}
	return strings.Join(segments, " ")
}

func expect(t *testing.T, f *follow.Follower, sql, want string) {
	t.Helper()
	if got := served(f, sql); got != want {
		t.Errorf("%s\n got: %s\nwant: %s", sql, got, want)
	}
}

func kindOf(err error) routing.Kind {
	if e, ok := errors.AsType[*routing.Error](err); ok {
		return e.Kind
	}
	return ""
}

const server = "Server_a_8098"
