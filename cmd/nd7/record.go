package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"time"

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
	// To an agent, a hook's status 2 means "block this tool call". So it is always 0.
	report := func(err error) error {
		if err != nil {
			fmt.Fprintf(os.Stderr, "nd7: not recorded: %s\n", safetext.Short(err.Error(), 300))
		}
		return nil
	}
	cmd := &cobra.Command{
		Use:   "record [--agent NAME]",
		Short: "Record one hook payload from standard input",
		Long: `The hook that an agent calls. It reads one JSON payload and returns when that is in
the record. 'nd7 run' installs it by itself. Outside a sandbox it records the session
under the agent's own id, marked as unconfined. It never blocks the agent: whatever
goes wrong is one line on standard error, and the status is 0.`,
		Example: `  nd7 record < payload.json`,
		RunE:    func(*cobra.Command, []string) error { return report(recordHook(agent, os.Stdin)) },
	}
	cmd.Flags().StringVar(&agent, "agent", "", "the agent `NAME` to record it under (default claude)")
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return report(err) })
	return cmd
}

func recordHook(agent string, in io.Reader) error {
	p, err := agents.ReadPayload(in, chain.MaxPayload)
	if err != nil {
		return err
	}
	h, err := p.Hook(agent)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), recordPatience+time.Duration(p.Size>>20)*time.Second/4)
	defer cancel()
	if client.Inside() {
		return recordInside(ctx, agent, p)
	}
	event := api.Event{Counter: 1, Source: h.Source, Kind: h.Kind, Body: p.JSON}
	if p.JSON == nil {
		if event.Body, err = api.Marshal(api.TooLarge(p.Size)); err != nil {
			return err
		}
	}
	if err := chain.CheckID(h.Session); err != nil {
		return fmt.Errorf("the payload's session_id: %w", err)
	}
	dirs, err := paths.Find()
	if err != nil {
		return err
	}
	helper, err := client.Start(ctx, dirs)
	if err != nil {
		return err
	}
	return helper.Record(ctx, api.Batch{Session: h.Session, Sender: "hook-" + rand.Text()[:16], Events: []api.Event{event}, Activity: h.Activity})
}

func recordInside(ctx context.Context, agent string, p agents.Payload) error {
	call := api.HookCall{Agent: agent, Payload: p.JSON}
	if p.JSON == nil {
		call.Dropped = p.Size
	}
	supervisor, err := client.DialSession(ctx)
	if err != nil {
		return err
	}
	reply, err := supervisor.Hook(ctx, call)
	if err == nil {
		_, err = io.Copy(os.Stdout, bytes.NewReader(reply.Output))
	}
	return err
}
