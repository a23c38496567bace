package sql

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

type recordedAnswer struct {
	SQL        string
	Status     int
	Body       json.RawMessage
	ErrorCodes []int
}

func recordedAnswers(t *testing.T) map[string]recordedAnswer {
	t.Helper()
	paths, err := filepath.Glob("../../../testdata/recorded/*.answers.jsonl.gz")
	if err != nil {
		t.Fatal(err)
	}
	answers := map[string]recordedAnswer{}
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = file.Close() })
		lines, err := gzip.NewReader(file)
		if err != nil {
			t.Fatal(err)
		}
		for decoder := json.NewDecoder(lines); decoder.More(); {
			var a recordedAnswer
			if err := decoder.Decode(&a); err != nil {
				t.Fatal(err)
			}
			if a.SQL != "" {
				answers[a.SQL] = a
			}
		}
	}
	return answers
}

func TestRecordedQueriesParseOrFailAsInPinot(t *testing.T) {
	answers := recordedAnswers(t)
	var badSQL, badOption int
	for sql, a := range answers {
		q, err := Parse(sql, testEnv)
		if slices.Contains(a.ErrorCodes, 150) || strings.Contains(string(a.Body), "Using NULL in") ||
			strings.Contains(string(a.Body), "while parsing query") {
			badSQL++
			if _, ok := errors.AsType[*SyntaxError](err); !ok {
				t.Errorf("%s: got %v, want a syntax error", sql, err)
			}
			continue
		}
		if err != nil {
			t.Errorf("%s: %v", sql, err)
			continue
		}
		if q.Options.ReplicaGroupsErr != nil {
			badOption++
			if a.Status != 500 && !slices.Contains(a.ErrorCodes, 700) {
				t.Errorf("%s: Pinot took the option, and we say: %v", sql, q.Options.ReplicaGroupsErr)
			}
		}
		if tables, err := RequestTables(sql, "", false, Env{}); err != nil || !slices.Equal(tables, []TableRef{{q.Database, q.Table}}) {
			t.Errorf("%s: Tables = %v, %v; Parse found %s", sql, tables, err, q.QualifiedTable())
		}
	}
	t.Logf("%d distinct queries, %d with bad SQL, %d with a bad option", len(answers), badSQL, badOption)
	if len(answers) < 1000 || badSQL == 0 || badOption == 0 {
		t.Error("the recordings lack a kind of query")
	}
}
