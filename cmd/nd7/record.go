package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"time"

	"nd7/cmd/nd7/internal/early"

	"github.com/spf13/cobra"

	"nd7/chain"
	"nd7/helper/api"
	"nd7/helper/client"
	"nd7/helper/paths"
	"nd7/helper/safetext"
	"nd7/sandbox/agents"
)

// recordPatience bounds the wait for the helper or the supervisor, since the agent waits too.
const recordPatience = 5 * time.Second

func recordCommand() *cobra.Command {
	var agent string
	cmd := &cobra.Command{
		Use:   "record [--agent NAME]",
		Short: "Record one hook payload from standard input",
		Long: `The hook that an agent calls. It reads one JSON payload and returns when that is in
the record. 'nd7 run' installs it by itself. Outside a sandbox it records the session
under the agent's own id, marked as unconfined. It never blocks the agent: whatever
goes wrong is one line on standard error, and the status is 0.`,
		Example: `  nd7 record < payload.json`,
		RunE:    func(*cobra.Command, []string) error { return reportHook(recordHook(agent)) },
	}
	cmd.Flags().StringVar(&agent, "agent", "", "the agent `NAME` to record it under (default claude)")
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return reportHook(err) })
	return cmd
}

// reportHook swallows the error, since to an agent a hook's status 2 means "block this tool call".
func reportHook(err error) error {
	if err != nil {
		fmt.Fprintf(os.Stderr, "nd7: not recorded: %s\n", safetext.Short(err.Error(), 300))
	}
	return nil
}

func recordHook(agent string) error {
	p, err := agents.ReadPayload(io.MultiReader(bytes.NewReader(early.Taken()), os.Stdin), api.MaxPayload)
	if err != nil {
		return err
	}
	batch, err := p.Batch(agent, early.Sender())
	if err != nil {
		return err
	}
	patience := recordPatience + time.Duration(p.Size>>20)*time.Second/4
	if client.Inside() {
		reply, err := client.CallSession(api.Hook, p.Call(agent), patience)
		if len(reply.Output) > 0 {
			_, err = os.Stdout.Write(reply.Output)
		}
		return err
	}
	if err := chain.CheckID(batch.Session); err != nil {
		return fmt.Errorf("the payload's session_id: %w", err)
	}
	dirs, err := paths.Find()
	if err != nil {
		return err
	}
	return client.RecordBriefly(dirs, batch, patience)
}
