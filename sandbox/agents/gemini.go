package agents

import (
	"slices"
	"strings"

	"nd7/sandbox/policy"
)

const geminiEvents = `SessionStart BeforeAgent BeforeTool AfterTool Notification PreCompress AfterAgent SessionEnd`

// The files that Gemini CLI saves as it goes.
const (
	geminiLogins = `oauth_creds.json gemini-credentials.json google_accounts.json mcp-oauth-tokens.json a2a-oauth-tokens.json`
	geminiState  = geminiLogins + ` installation_id state.json`
)

func gemini() *Agent {
	return &Agent{
		Name:      "gemini",
		Needs:     geminiNeeds,
		Launch:    geminiLaunch,
		Resume:    geminiResume,
		Events:    strings.Fields(geminiEvents),
		Processes: []string{"node", "MainThread", "node-MainThread"},
		programs:  []string{"gemini"},
		packages:  []string{"@google/gemini-cli"},
	}
}

// geminiHome is the folder that has .gemini in it.
func geminiHome(p Place) string { return p.folder("GEMINI_CLI_HOME", p.Home) }

func geminiNeeds(p Place) Needs {
	dir := geminiHome(p) + "/.gemini"
	const why = "Gemini CLI's settings and code, which it runs outside the sandbox too"
	n := Needs{
		Hosts: []string{
			"generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com", "oauth2.googleapis.com", "aiplatform.googleapis.com",
		},
		LoginHosts: []string{"accounts.google.com"},
		Keys:       []string{"GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_CLOUD_ACCESS_TOKEN"},
		Dirs:       in(dir, "tmp history"),
		State:      in(dir, geminiState+" tmp history"),
		Guards:     []policy.Guard{{Path: dir + "/tmp/bin", Class: policy.Protected, Why: why}}, // it keeps ripgrep there
		Keychain:   true,
		Noise:      append(rulesFor("", policy.Host, "play.googleapis.com"), rulesFor("", policy.Write, dir+"/tmp/bin")...),
		// The first of these has the name of the user's account, and much else.
		IdleNoise: p.idleNoise("www.googleapis.com", "api.github.com", "registry.npmjs.org", "geminicli.com"),
	}
	if region := p.Getenv("GOOGLE_CLOUD_LOCATION"); listed("us eu", region) {
		n.Hosts = append(n.Hosts, "aiplatform."+region+".rep.googleapis.com")
	} else if region != "" && strings.Trim(region, "abcdefghijklmnopqrstuvwxyz0123456789-") == "" {
		n.Hosts = append(n.Hosts, region+"-aiplatform.googleapis.com")
	}
	for _, home := range slices.Compact([]string{p.Home + "/.gemini", dir}) {
		n.Guards = append(n.Guards, policy.Guard{Path: home, Class: policy.Protected, Why: why})
		n.Logins = append(n.Logins, in(home, geminiLogins+" .env")...)
	}
	return n
}
