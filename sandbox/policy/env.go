package policy

import "strings"

// LooksSecret reports whether a variable of that name is kept from a session by
// default. It goes by whole words and endings, so that GITHUB_TOKEN and
// PGPASSWORD do and GIT_AUTHOR_NAME and MAX_THINKING_TOKENS do not.
func LooksSecret(name string) bool {
	name = strings.ToUpper(name)
	if strings.HasPrefix(name, "GIT_CONFIG_") || name == "PWD" {
		return false
	}
	words := strings.FieldsFunc(name, func(c rune) bool { return c < 'A' || c > 'Z' })
	if len(words) == 0 {
		return false
	}
	switch words[len(words)-1] {
	case "FILE", "PATH", "DIR", "SOCK": // where a secret is, which has its own rule
		return false
	}
	for _, word := range words {
		switch word {
		case "KEY", "PASS", "PWD", "PAT", "AUTH", "AUTHORIZATION", "BEARER", "JWT", "DSN", "COOKIE", "CREDS", "SECRETS", "WEBHOOK":
			return true
		}
		for _, ending := range [...]string{
			"TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "CREDENTIALS",
			"APIKEY", "ACCESSKEY", "SECRETKEY", "PRIVATEKEY",
		} {
			if strings.HasSuffix(word, ending) {
				return true
			}
		}
	}
	return false
}
