package main

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"nd7/cmd/nd7/internal/out"
	"nd7/cmd/nd7/internal/timeline"
	"nd7/helper/api"
)

const aboutBucket = `BUCKET is https://HOST/NAME[/PREFIX], or s3://NAME[/PREFIX] at --endpoint,
AWS_ENDPOINT_URL, the profile's endpoint_url, or else Amazon S3. Credentials come
from --profile, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or the usual
profile, or else a prompt. AWS_CA_BUNDLE and HTTPS_PROXY are heeded.`

// bucketFlags say how to reach a bucket. The CLI looks all of it up, since the
// helper has neither the user's environment nor a terminal.
type bucketFlags struct{ from, endpoint, region, profile string }

func (f *bucketFlags) register(cmd *cobra.Command) {
	nameFlag(cmd, &f.endpoint, "endpoint", "the `URL` of the server of an s3:// bucket")
	nameFlag(cmd, &f.region, "region", "the bucket's `REGION`, if the server does not tell")
	nameFlag(cmd, &f.profile, "profile", "take the credentials from the AWS profile `NAME`")
}

func (f *bucketFlags) registerFrom(cmd *cobra.Command) {
	nameFlag(cmd, &f.from, "from", "read `BUCKET`, as 'nd7 vault init' names one, and not this machine's vault")
	f.register(cmd)
}

func (f *bucketFlags) query(in *invocation) (api.VaultQuery, error) {
	if *f == (bucketFlags{}) {
		return api.VaultQuery{}, nil
	}
	if f.from == "" {
		return api.VaultQuery{}, usagef("", "--endpoint, --region and --profile go with --from")
	}
	a, err := f.access(in, f.from)
	return api.VaultQuery{Access: &a}, err
}

func (f *bucketFlags) access(in *invocation, bucket string) (a api.VaultAccess, err error) {
	profile, err := readProfile(in.dirs.Home, cmp.Or(f.profile, os.Getenv("AWS_PROFILE"), "default"))
	if err != nil {
		return a, err
	}
	a = api.VaultAccess{
		URL: bucket, Region: cmp.Or(f.region, anyEnv("AWS_REGION", "AWS_DEFAULT_REGION"), profile["region"]),
		Proxy: anyEnv("HTTPS_PROXY", "https_proxy"), ProxyExempts: anyEnv("NO_PROXY", "no_proxy"),
	}
	scheme, rest, _ := strings.Cut(bucket, "://")
	switch host, _, _ := strings.Cut(rest, "/"); {
	case strings.Contains(host+f.endpoint, "@"):
		return a, usagef("set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or use --profile", "credentials do not go in the address, where every process can read them")
	case scheme == "s3":
		endpoint := cmp.Or(f.endpoint, anyEnv("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"), profile["endpoint_url"], "https://s3.amazonaws.com")
		if !strings.Contains(endpoint, "://") {
			endpoint = "https://" + endpoint
		}
		a.URL = strings.TrimRight(endpoint, "/") + "/" + rest
	case scheme != "http" && scheme != "https":
		return a, usagef("write s3://NAME[/PREFIX], or https://HOST/NAME[/PREFIX]", "that is not a bucket's address")
	case f.endpoint != "":
		return a, usagef("leave it out, or write the bucket as s3://NAME", "--endpoint is for an s3:// address")
	}
	a.URL = strings.TrimRight(a.URL, "/")
	if bundle := cmp.Or(os.Getenv("AWS_CA_BUNDLE"), profile["ca_bundle"], os.Getenv("SSL_CERT_FILE")); bundle != "" {
		if a.CA, err = readKeyFile(bundle); err != nil {
			return a, err
		}
	}
	return a, f.findCredentials(&a, profile)
}

func (f *bucketFlags) findCredentials(a *api.VaultAccess, profile map[string]string) (err error) {
	a.KeyID, a.Secret, a.Token = os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_SECRET_ACCESS_KEY"), os.Getenv("AWS_SESSION_TOKEN")
	if f.profile == "" && a.KeyID+a.Secret != "" {
		if a.KeyID == "" || a.Secret == "" {
			return api.Failf("set both, or neither", "only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set")
		}
		return nil
	}
	a.KeyID, a.Secret, a.Token = profile["aws_access_key_id"], profile["aws_secret_access_key"], profile["aws_session_token"]
	switch named := cmp.Or(f.profile, os.Getenv("AWS_PROFILE")); {
	case a.KeyID != "" && a.Secret != "":
		return nil
	case named != "":
		return api.Failf("give it aws_access_key_id and aws_secret_access_key: the helper cannot log in or run a program for them",
			"the AWS profile %.60q has no access key", named)
	case !out.IsTerminal(os.Stdin):
		return api.Failf("set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, use --profile, or run this on a terminal to be asked", "there are no credentials for the bucket")
	}
	if a.KeyID, err = askUnseen("Access key id: "); err == nil {
		a.Secret, err = askUnseen("Secret access key: ")
	}
	return err
}

func askUnseen(prompt string) (string, error) {
	answer, err := promptHidden(int(os.Stdin.Fd()), prompt)
	return strings.TrimSpace(string(answer)), err
}

func anyEnv(name, other string) string { return cmp.Or(os.Getenv(name), os.Getenv(other)) }

// readProfile returns the settings of an AWS profile. Those in the credentials file win.
func readProfile(home, name string) (map[string]string, error) {
	settings := map[string]string{}
	for _, file := range []string{
		cmp.Or(os.Getenv("AWS_CONFIG_FILE"), filepath.Join(home, ".aws", "config")),
		cmp.Or(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), filepath.Join(home, ".aws", "credentials")),
	} {
		text, err := readKeyFile(file)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		addProfile(settings, text, name)
	}
	return settings, nil
}

func addProfile(settings map[string]string, text, name string) {
	inside := false
	for line := range strings.Lines(strings.TrimPrefix(text, "\uFEFF")) {
		if heading, ok := strings.CutPrefix(strings.TrimSpace(line), "["); ok {
			heading, _, _ = strings.Cut(heading, "]")
			inside = strings.Trim(strings.TrimPrefix(strings.TrimSpace(heading), "profile "), ` "`) == name
		} else if key, value, ok := strings.Cut(line, "="); ok && inside {
			settings[strings.ToLower(strings.TrimSpace(key))] = strings.TrimSpace(value)
		}
	}
}

// maxBundle is room for a system's whole bundle of certificates.
const maxBundle = 1 << 20

// readKeyFile reads a file of keys or settings, or for "-" standard input.
func readKeyFile(name string) (text string, err error) {
	f := os.Stdin
	if strings.HasPrefix(strings.ToUpper(name), "AGE-SECRET-KEY-") {
		return "", usagef("put it in a file, or pipe it in and name the file -", "a private key does not go on the command line, where every process can read it")
	}
	if name != "-" {
		if f, err = os.Open(name); err != nil {
			return "", err
		}
		defer f.Close()
	}
	data, err := io.ReadAll(io.LimitReader(f, maxBundle+1))
	if len(data) > maxBundle {
		return "", api.Failf("check that it is the right file", "%s is over %s, too large for keys", name, timeline.Size(maxBundle))
	}
	return string(data), err
}
