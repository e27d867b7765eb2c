package inbox

import (
	"net/netip"
	"strings"

	"golang.org/x/net/publicsuffix"

	"nd7/helper/api"
	"nd7/sandbox/policy"
)

// withDomain adds to a lone choice of a host the wider one of all its domain.
// The supervisor does not, since the list of suffixes would bring net/http into nd7.
func withDomain(choices []api.Choice) []api.Choice {
	if len(choices) != 1 || choices[0].Rule.Kind != policy.Host {
		return choices
	}
	wide := choices[0].Rule
	name := wide.Query().Target
	if _, err := netip.ParseAddr(name); err == nil {
		return choices
	}
	// A suffix that is not listed, such as internal, leads to addresses that no wildcard reaches.
	suffix, icann := publicsuffix.PublicSuffix(name)
	domain, err := publicsuffix.EffectiveTLDPlusOne(name)
	if err != nil || !icann && !strings.Contains(suffix, ".") || domain[0] == '*' || name == domain || name == "*."+domain {
		return choices
	}
	// The list also makes suffixes of all the names under some domains.
	if under, _ := publicsuffix.PublicSuffix("a." + domain); under != suffix {
		return choices
	}
	wide.Target = "*." + domain + wide.Target[len(name):]
	return append(choices, api.Choice{Rule: wide, Warning: "This opens every host under " + domain + ", for sending as well as fetching."})
}
