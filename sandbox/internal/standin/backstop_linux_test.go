package standin

import (
	"strings"
	"testing"
)

func TestAFolderThatTheProfileCannotMakeIsMadeForIt(t *testing.T) {
	s := newBox(t, "log=non-admin").start("")
	s.contains(s.do(bash("mkdir ~/project/.vscode")).Told, "nd7 has made it")
	s.ok(bash("echo {} >.vscode/extensions.json"))
	s.equal(s.requests(), "")
	s.refused(bash("echo {} >.vscode/tasks.json"))
}

func TestAProtectedFileInAMovedFolderIsReported(t *testing.T) {
	b := newBox(t)
	b.write("~/project/old/.envrc", "the user's")
	s := b.start("")
	s.ok(bash("mkdir -p node_modules/p; echo planted >node_modules/p/.envrc; touch node_modules/p/config; mv node_modules/p carried"))
	s.eventually("the request", func() bool { return s.requests() != "" })
	s.equal(s.requests(), "write ~/project/carried/.envrc")

	s.refused(bash("ln -sf ~/outside/file .git/logs/HEAD"))
	s.ok(bash("mv .git/logs/refs refs; ln -sf ~/outside/file refs/heads/main; mv refs .git/logs"))
	s.eventually("word of the link", func() bool { return strings.Contains(s.requests(), ".git/logs/refs/heads/main") })
}

func TestAnotherRunsSnapshotIsShut(t *testing.T) {
	b := newBox(t)
	const snapshots = "~/.claude/shell-snapshots/"
	b.write(snapshots+"snapshot-bash-1700000000000-other.sh", "theirs")
	s := b.start("")
	s.ok(bash("echo own >" + snapshots + "snapshot-bash-1800000000000-own.sh"))
	s.refused(bash("echo planted >" + snapshots + "snapshot-bash-1700000000000-other.sh"))
}
