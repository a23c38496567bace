package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"broker": main}) }

// TestScripts runs the binary as users do. Run it with UPDATE_SCRIPTS=1 to rewrite the files that cmp compares.
//
//	$RECORDED, $DEPLOY   the folders of the recorded clusters and of the deployment files
//	status N ARGS...     runs broker, which must exit with N
//	serve ARGS...        starts broker on a free port, waits until it is ready, and sets $URL; it must end well on SIGTERM
func TestScripts(t *testing.T) {
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:           "testdata",
		UpdateScripts: os.Getenv("UPDATE_SCRIPTS") != "",
		Setup: func(env *testscript.Env) error {
			env.Setenv("RECORDED", filepath.Join(root, "testdata", "recorded"))
			env.Setenv("DEPLOY", filepath.Join(root, "deploy"))
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": scriptStatus, "serve": scriptServe},
	})
}

func scriptStatus(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	if err := ts.Exec("broker", args[1:]...); err != nil {
		exit, ok := err.(*exec.ExitError) //nolint:errorlint // Exec does not wrap it
		if !ok {
			ts.Fatalf("%v", err)
		}
		code = exit.ExitCode()
	}
	if fmt.Sprint(code) != args[0] {
		ts.Fatalf("the exit code is %d, want %s", code, args[0])
	}
}

func scriptServe(ts *testscript.TestScript, _ bool, args []string) {
	cmd := exec.Command("broker", append(args, "--listen=127.0.0.1:0")...)
	cmd.Dir, cmd.Env = ts.MkAbs("."), []string{"GORACE=atexit_sleep_ms=0", "TMPDIR=" + ts.Getenv("TMPDIR")}
	output, err := cmd.StdoutPipe()
	ts.Check(err)
	cmd.Stderr = cmd.Stdout
	ts.Check(cmd.Start())
	ts.Defer(func() {
		ts.Check(cmd.Process.Signal(syscall.SIGTERM))
		_, _ = io.Copy(io.Discard, output)
		ts.Check(cmd.Wait())
	})
	address, ready := regexp.MustCompile(`http://127\.0\.0\.1:\d+`), regexp.MustCompile(`\bready\b`)
	url, isReady := "", false
	for lines := bufio.NewScanner(output); url == "" || !isReady; {
		if !lines.Scan() {
			ts.Fatalf("broker %v ended before it was ready", args)
		}
		ts.Logf("%s", lines.Text())
		if found := address.FindString(lines.Text()); found != "" {
			url = found
		}
		isReady = isReady || ready.MatchString(lines.Text())
	}
	ts.Setenv("URL", url)
}
