package agents

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"nd7/sandbox/internal/jsonedit"
)

// A hookFile has the form that all three agents share: {"hooks": {EVENT: [{"hooks": [HOOK]}]}}.
type hookFile struct {
	*jsonedit.Doc
	agent string
}

// A placedHook is a hook, and where it stands.
type placedHook struct {
	event        string
	group, index int
	command      string // with its args
	ours         bool
}

func isOurs(h placedHook) bool { return h.ours }

func parseHooks(data []byte, agent string) (hookFile, error) {
	doc, err := jsonedit.Parse(data)
	return hookFile{doc, agent}, err
}

func (f hookFile) events() jsonedit.Node { return f.Root().Get("hooks") }

func (f hookFile) list() (all []placedHook) {
	for _, event := range f.events().Items() {
		if event != f.events().Get(event.Name()) || !event.Is('[') {
			continue
		}
		for g, group := range event.Items() {
			for i, hook := range group.Get("hooks").Items() {
				command := commandOf(hook)
				all = append(all, placedHook{event.Name(), g, i, command, strings.Contains(command, " record --agent "+f.agent+" "+installedFlag)})
			}
		}
	}
	return all
}

func commandOf(hook jsonedit.Node) string {
	command := hook.Get("command").Text()
	for _, arg := range hook.Get("args").Items() {
		command += " " + arg.Text()
	}
	return command
}

// install leaves each event with one hook of ours. One that is right stays where it is.
func (f hookFile) install(events []string, hook string) error {
	parsed, err := jsonedit.Parse([]byte(hook))
	if err != nil {
		return err
	}
	has := map[string]bool{}
	err = f.remove(func(h placedHook) bool {
		keep := h.command == commandOf(parsed.Root()) && slices.Contains(events, h.event) && !has[h.event]
		has[h.event] = has[h.event] || keep
		return !keep
	})
	if err == nil && !f.events().Exists() {
		err = f.Append(f.Root(), `"hooks": {}`)
	}
	if err == nil && !f.events().Is('{') {
		err = errors.New("hooks is not an object")
	}
	group := `{"hooks": [` + hook + `]}`
	for _, event := range events {
		switch groups := f.events().Get(event); {
		case err != nil || has[event]:
		case !groups.Exists():
			err = f.Append(f.events(), quoted(event)+": ["+group+"]")
		case !groups.Is('['):
			err = fmt.Errorf("hooks.%s is not a list", event)
		default:
			err = f.Append(groups, group)
		}
	}
	return err
}

// remove takes out those hooks of ours that are unwanted, and each group, event
// and hooks member that held nothing else.
func (f hookFile) remove(unwanted func(placedHook) bool) error {
	for _, h := range slices.Backward(f.list()) {
		if !h.ours || !unwanted(h) {
			continue
		}
		groups := f.events().Get(h.event)
		hooks := groups.Items()[h.group].Get("hooks")
		var err error
		switch {
		case len(hooks.Items()) > 1:
			err = f.Remove(hooks, h.index)
		case len(groups.Items()) > 1 || groups.HasComment():
			err = f.Remove(groups, h.group)
		case len(f.events().Items()) > 1 || f.events().HasComment():
			err = f.Remove(f.events(), slices.Index(f.events().Items(), groups))
		default:
			err = f.Remove(f.Root(), slices.Index(f.Root().Items(), f.events()))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// withoutInstalledHooks is for a run's copy of an agent's settings, where they would
// only cost time. What cannot be parsed is returned as it is, for its reader to report.
func withoutInstalledHooks(data []byte, agent string) []byte {
	hooks, err := parseHooks(data, agent)
	if err != nil || hooks.remove(isOurs) != nil {
		return data
	}
	return hooks.Bytes()
}
