package darwin

import (
	"context"
	"os/exec"
	"syscall"
	"time"

	"nd7/sandbox/sandboxexec"
)

// toolPatience is less than nd7-exec's, so that the error which it shows names the tool.
const toolPatience = 8 * time.Second

// tool prepares one of macOS's programs to run with no variables, out of Ctrl-C's reach.
func tool(ctx context.Context, path string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, sandboxexec.Tool(path), args...)
	cmd.Env, cmd.SysProcAttr = []string{}, &syscall.SysProcAttr{Setsid: true}
	return cmd
}

// runTool returns all that it prints.
func runTool(ctx context.Context, path string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, toolPatience)
	defer cancel()
	said, err := tool(ctx, path, args...).CombinedOutput()
	return string(said), err
}
