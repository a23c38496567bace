//go:build deploy

package deploy

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

func TestSystemdUnit(t *testing.T) {
	t.Parallel()
	unit := strings.NewReplacer("/usr/local/bin/broker", broker, "/etc/pinot-router/broker.conf", "broker.conf").
		Replace(read(t, "pinot-router.service"))
	setting := func(name string) string {
		return regexp.MustCompile(`(?m)^` + name + `=(.*)`).FindStringSubmatch(unit)[1]
	}

	// The lines that are commented out must be right too. An unknown key is only a message, not a failure.
	path := write(t, "pinot-router.service", regexp.MustCompile(`(?m)^#(\w+=)`).ReplaceAllString(unit, "$1"))
	stdout, stderr := output(t, exec.Command(program(t, "systemd-analyze"), "verify", path))
	for line := range strings.Lines(stdout + stderr) {
		if strings.Contains(line, "pinot-router") { // the host's own units are checked along with ours
			t.Error(line)
		}
	}
	// An exposure of 1.5 out of 10, where a unit with no sandbox has 9.6.
	run(t, "systemd-analyze", "security", "--offline=true", "--threshold=15", path)

	settings := effectiveConfig(t, strings.Fields(setting("ExecStart"))[1:], []string{"PINOT_ROUTER_LISTEN=:8099"})
	equal(t, "data directory", settings["pinot.router.dataDir"], "/var/lib/"+setting("StateDirectory"))
	if need := shutdownTime(t, settings); duration(t, setting("TimeoutStopSec")+"s") <= need {
		t.Errorf("systemd would kill a daemon that needs %s to stop", need)
	}
}
