package supervisor

import (
	"fmt"
	"strings"

	"nd7/helper/api"
	"nd7/sandbox/agents"
	"nd7/sandbox/internal/backend"
	"nd7/sandbox/policy"
)

// maxWants bounds the requests that MCP config, which may be a stranger's, raises at one start.
const maxWants = 20

// askForServers raises a request for each thing that the agent's MCP servers need
// and lack, the first time that they do so in a project. It returns those things.
func (s *session) askForServers(wants []agents.Want) (raised []policy.Rule) {
	if len(wants) == 0 {
		return nil
	}
	asked := s.saidOf("asked")
	var fresh []string
	for _, w := range wants {
		words := api.Words(w.Rule)
		e := s.rules.Explain(w.Rule)
		if e.Allowed || !e.Grantable || e.Class == policy.Refused || asked.has(words) || len(fresh) == maxWants {
			continue
		}
		d := backend.Denial{Query: s.rules.QueryFor(w.Rule), Decision: e.Decision, Op: opAsk, Source: api.SourceControl}
		s.denials.add(d, fmt.Sprintf("the MCP server %.80q needs it", w.Server))
		fresh, raised = append(fresh, words), append(raised, w.Rule)
	}
	if len(fresh) == 0 {
		return nil
	}
	s.Notice(fmt.Sprintf("%s's MCP servers need %s; answer in the menu or with 'nd7 requests'", s.agent.Name, strings.Join(fresh, ", ")))
	asked.add(fresh)
	return raised
}
