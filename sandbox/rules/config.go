package rules

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"nd7/helper/api"
	"nd7/sandbox/internal/realpath"
	"nd7/sandbox/policy"
)

const (
	maxConfig  = 1 << 20
	configHint = `each key is a list, such as write = ["~/notes"] or port = [5432], at the top or under [project."~/code/app"]`
)

// A configured rule is one item of config.toml. Its paths still have their links.
type configured struct {
	project string // "" for everywhere
	rule    policy.Rule
	line    int
}

func readConfig(file, home string) ([]configured, error) {
	data, err := realpath.ReadFile(realpath.Of(file), maxConfig)
	if errors.Is(err, fs.ErrNotExist) && !realpath.Exists(file) {
		return nil, nil
	}
	if err != nil {
		return nil, api.Failf("it must be a file of at most 1 MiB that you can read, or absent", "cannot read %s: %v", file, err)
	}
	return parseConfig(file, home, data)
}

type configParser struct {
	unstable.Parser
	file, home string
	rules      []configured
	// counted is how many bytes lineOf has read, and lines how many ended in them.
	counted, lines int
}

func parseConfig(file, home string, data []byte) ([]configured, error) {
	if bytes.HasPrefix(data, []byte{0xff, 0xfe}) || bytes.HasPrefix(data, []byte{0xfe, 0xff}) {
		return nil, api.Failf("save it as UTF-8", "%s:1: the file is in UTF-16", file)
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	// The decoder checks all of TOML's rules, and the parser knows each item's line.
	if err := toml.Unmarshal(data, &struct{}{}); err != nil {
		return nil, syntaxError(file, data, err)
	}
	p := &configParser{file: file, home: home}
	p.Reset(data)
	var table []string
	for p.NextExpression() {
		var err error
		if node := p.Expression(); node.Kind == unstable.KeyValue {
			err = p.keyValue(table, node)
		} else {
			var line int
			table, line = p.key(nil, node)
			if node.Kind == unstable.ArrayTable || table[0] != "project" || len(table) > 2 {
				err = p.fail(line, table, "nd7 has no such table", configHint)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return p.rules, p.Error()
}

// syntaxError names the key whose value the error is in: the last one at or above its line.
func syntaxError(file string, data []byte, err error) error {
	var at *toml.DecodeError
	if !errors.As(err, &at) {
		return api.Failf(configHint, "%s: %v", file, err)
	}
	line, _ := at.Position()
	lines, key := strings.Split(string(data), "\n"), ""
	for _, text := range lines[:min(line, len(lines))] {
		text = strings.TrimSpace(text)
		rest := strings.TrimLeft(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.")
		name := text[:len(text)-len(rest)]
		if name != "" && strings.HasPrefix(strings.TrimSpace(rest), "=") || slices.Contains(policy.Kinds(), policy.Kind(name)) {
			key = fmt.Sprintf("%.60s: ", name)
		} else if strings.HasPrefix(text, "[") {
			key = ""
		}
	}
	return api.Failf(configHint, "%s:%d: %s%s", file, line, key, strings.TrimPrefix(err.Error(), "toml: "))
}

func (p *configParser) key(table []string, node *unstable.Node) (key []string, line int) {
	key = slices.Clone(table)
	for parts := node.Key(); parts.Next(); {
		key, line = append(key, string(parts.Node().Data)), p.lineOf(parts.Node())
	}
	return key, line
}

// lineOf goes on from the last node, since to count from the top for each is
// slow in a long file. Nodes come in order.
func (p *configParser) lineOf(node *unstable.Node) int {
	at := max(p.counted, int(node.Raw.Offset))
	p.lines, p.counted = p.lines+bytes.Count(p.Data()[p.counted:at], []byte("\n")), at
	return p.lines + 1
}

func (p *configParser) fail(line int, key []string, problem, hint string) error {
	return api.Failf(hint, "%s:%d: %s: %s", p.file, line, strings.Join(key, "."), problem)
}

func (p *configParser) keyValue(table []string, node *unstable.Node) error {
	key, line := p.key(table, node)
	value := node.Value()
	if key[0] == "project" && len(key) < 3 && value.Kind == unstable.InlineTable {
		for members := value.Children(); members.Next(); {
			if err := p.keyValue(key, members.Node()); err != nil {
				return err
			}
		}
		return nil
	}
	kind, project, dir := policy.Kind(key[len(key)-1]), "", ""
	switch {
	case len(key) != 1 && (len(key) != 3 || key[0] != "project"), !slices.Contains(policy.Kinds(), kind):
		return p.fail(line, key, "nd7 has no such key", fmt.Sprintf("the keys are %s; %s", strings.Trim(fmt.Sprint(policy.Kinds()), "[]"), configHint))
	case value.Kind != unstable.Array:
		return p.fail(line, key, "its value must be a list, in square brackets", configHint)
	case len(key) == 3:
		r, err := policy.Parse(policy.Write, key[1], p.home, "")
		if err != nil {
			return p.fail(line, key, "a project's path must be absolute or begin with ~/", configHint)
		}
		project, dir = r.Target, realpath.Of(r.Target)
	}
	for items := value.Children(); items.Next(); {
		item := items.Node()
		if item.Raw.Length > 0 {
			line = p.lineOf(item)
		}
		if item.Kind != unstable.String && (item.Kind != unstable.Integer || kind != policy.Port) {
			return p.fail(line, key, "each item must be text in quotes, or a port's number", configHint)
		}
		r, err := policy.Parse(kind, string(item.Data), p.home, dir)
		if err != nil {
			return p.fail(line, key, err.Error(), api.HintOf(err)+" on the command line; here "+configHint)
		}
		p.rules = append(p.rules, configured{project, r, line})
	}
	return nil
}
