package packaging

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestSigningSecretsAreAllOrNone(t *testing.T) {
	t.Parallel()
	tool(t, "openssl")
	noteSource()
	all := []string{"MACOS_CERTIFICATE=cDEy", "MACOS_CERTIFICATE_PASSWORD=dummy", "NOTARY_KEY=dummy", "NOTARY_KEY_ID=dummy", "NOTARY_ISSUER=dummy"}
	for _, c := range []struct {
		name               string
		env                []string
		printed, complaint string
	}{
		{"none", nil, "", ""},
		{"all", all, "IDENTITY=ABCDEF\n", ""},
		{"some", all[:3], "", "not set: NOTARY_KEY_ID NOTARY_ISSUER"},
		{"another kind of certificate", slices.Concat(all, []string{"CERTIFICATE=Apple Development"}), "", "no valid Developer ID"},
		{"a refused import", slices.Concat(all, []string{"FAIL=security import"}), "", "told to fail"},
	} {
		t.Run(c.name, func(t *testing.T) {
			tmp, file := newFolder(), newFolder()+"/keychain"
			var complaint strings.Builder
			cmd := exec.Command("/bin/bash", "macos/make-keychain", file)
			cmd.Env, cmd.Stderr = slices.Concat(standIn("security", "xcrun").env(), c.env, []string{"TMPDIR=" + tmp}), &complaint
			printed, err := cmd.Output()
			if string(printed) != c.printed || (err != nil) != (c.complaint != "") || !strings.Contains(complaint.String(), c.complaint) {
				t.Errorf("printed %q, complained %q, and ended with %v", printed, &complaint, err)
			}
			same(t, "secrets left in TMPDIR", names(tmp))
			if c.printed != "" {
				same(t, "what was imported", []string{read(file)}, "p12")
			}
		})
	}
}
