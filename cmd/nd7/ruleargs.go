package main

import (
	"net"
	"os"
	"slices"
	"strconv"
	"strings"

	"nd7/helper/api"
	"nd7/helper/paths"
	"nd7/helper/safetext"
	"nd7/sandbox/policy"
	"nd7/sandbox/rules"
)

const aboutRule = "RULE is a PATH, which stands for --write PATH, or one of the rule flags below."

// named returns the rules that a verb's bare arguments and flags name: one at least.
func (f *ruleFlags) named(in *invocation, parse ruleParser) ([]policy.Rule, error) {
	all := ruleFlags{requestFlags: f.requestFlags}
	for _, arg := range in.args {
		if looksLikeHost(arg) {
			return nil, usagef("give it as --host "+safetext.Quote(arg)+"; for a file of that name, begin with ./",
				"%.200q looks like a host, and a bare RULE is a path", arg)
		}
		if flag := flagMeant(in.dirs, arg); flag != "" {
			printError(os.Stderr, api.Failf("if you meant the "+flag+", give it as --"+flag+" "+arg, "a bare RULE is a path, so %s is taken as ./%[1]s", arg))
		}
		all.typed = append(all.typed, typedRule{policy.Write, arg})
	}
	if all.typed = append(all.typed, f.typed...); len(all.typed) == 0 {
		return nil, usagef(firstExample(in.cmd), "%s needs a RULE", in.cmd.Name())
	}
	return all.parse(in.dirs, parse)
}

// one is named for a verb that asks about a single rule.
func (f *ruleFlags) one(in *invocation) (policy.Rule, error) {
	named, err := f.named(in, rules.Parse)
	if err != nil {
		return policy.Rule{}, err
	}
	if len(named) > 1 {
		return policy.Rule{}, usagef(firstExample(in.cmd), "%s takes one RULE, not %d", in.cmd.Name(), len(named))
	}
	return named[0], nil
}

// looksLikeHost reports whether arg names no file and is plainly a URL, a
// NAME:PORT, an address, or a name under a domain that is no common file extension.
func looksLikeHost(arg string) bool {
	if _, err := os.Lstat(arg); err == nil {
		return false
	}
	first, rest, hasSlash := strings.Cut(arg, "/")
	if strings.HasSuffix(first, ":") && strings.HasPrefix(rest, "/") {
		return true
	}
	if name, port, err := net.SplitHostPort(first); err == nil && name != "" {
		_, err := strconv.ParseUint(port, 10, 16)
		return err == nil
	}
	dot := strings.LastIndexByte(first, '.')
	return !hasSlash && (net.ParseIP(first) != nil || dot > 0 && slices.Contains([]string{"com", "org", "net", "io"}, first[dot+1:]))
}

// flagMeant is "port" or "preset" if arg names no file and could be one of those.
// It could also be a file that is yet to be made, so it is not refused.
func flagMeant(dirs paths.Dirs, arg string) string {
	if _, err := os.Lstat(arg); err == nil || strings.Contains(arg, "/") {
		return ""
	}
	if _, err := strconv.ParseUint(arg, 10, 16); err == nil {
		return "port"
	}
	if slices.ContainsFunc(rules.Presets(dirs), func(p rules.Preset) bool { return p.ID == arg }) {
		return "preset"
	}
	return ""
}
