// Package vault keeps copies of signed logs in an S3 bucket with Object Lock,
// where whoever takes over this machine can add to them and remove nothing.
//
// Frames are encrypted with age; checkpoints lie beside them in the clear, so
// that a log can be held to them with no private key. docs/vault.md has the layout.
//
// Whoever can ship can also put a newer version or a delete marker over any
// object. So every read is of versions, and all that the bucket says is hostile input.
package vault

import (
	"bytes"
	"context"
	"crypto/md5"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"
	"golang.org/x/net/http/httpproxy"
)

const (
	// answerPatience bounds the wait for a connection, and for the start of an answer.
	answerPatience = 30 * time.Second
	// objectPatience bounds the transfer of one object. The largest needs 25 kB/s.
	objectPatience = 3 * time.Minute
	// maxAnswer bounds the body of any answer: a piece of a log, or a page of a listing.
	maxAnswer = 2 * maxPiece
)

// Access is all that it takes to reach a bucket.
type Access struct {
	// URL is http[s]://HOST/BUCKET[/PREFIX].
	URL, Region         string
	KeyID, Secret       string
	Token               string
	CA                  string // in PEM; trusted beside the system's roots
	Proxy, ProxyExempts string // as in HTTPS_PROXY and NO_PROXY
}

// A Bucket is a vault.
type Bucket struct {
	s3           *minio.Core
	transport    *http.Transport
	name, prefix string // prefix is empty or ends in a slash
}

// Open makes no request. It uses the address and the credentials in a, and looks for no others.
func Open(a Access) (*Bucket, error) {
	u, err := url.Parse(a.URL)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, errors.New("a vault's address is https://HOST/BUCKET or https://HOST/BUCKET/PREFIX")
	}
	b := &Bucket{}
	if b.name, b.prefix, _ = strings.Cut(strings.Trim(u.Path, "/"), "/"); b.prefix != "" {
		b.prefix += "/"
	}
	if err := s3utils.CheckValidBucketName(b.name); err != nil {
		return nil, fmt.Errorf("the address must go on with /BUCKET: %w", err)
	}
	if path := "/" + b.prefix; strings.Contains(path, "//") || strings.Contains(path, "/./") || strings.Contains(path, "/../") {
		return nil, errors.New("the prefix has a part that is empty, . or ..; servers disagree on what those mean")
	}
	if a.KeyID == "" || a.Secret == "" {
		return nil, errors.New("an access key and its secret are needed")
	}
	if b.transport, err = newTransport(a); err != nil {
		return nil, err
	}
	b.s3, err = minio.NewCore(u.Host, &minio.Options{
		Creds: credentials.NewStaticV4(a.KeyID, a.Secret, a.Token), Secure: u.Scheme == "https", Region: a.Region,
		Transport: bounded{b.transport}, MaxRetries: 2,
	})
	return b, err
}

// Close lets go of idle connections.
func (b *Bucket) Close() { b.transport.CloseIdleConnections() }

func newTransport(a Access) (*http.Transport, error) {
	t, err := minio.DefaultTransport(true)
	if err != nil {
		return nil, err
	}
	proxy := (&httpproxy.Config{HTTPSProxy: a.Proxy, NoProxy: a.ProxyExempts}).ProxyFunc()
	t.Proxy = func(r *http.Request) (*url.URL, error) { return proxy(r.URL) }
	t.DialContext = (&net.Dialer{Timeout: answerPatience}).DialContext
	t.ResponseHeaderTimeout, t.MaxResponseHeaderBytes = answerPatience, 64<<10
	if a.CA == "" {
		return t, nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if !roots.AppendCertsFromPEM([]byte(a.CA)) {
		return nil, errors.New("the CA bundle holds no certificate in PEM")
	}
	t.TLSClientConfig.RootCAs = roots
	return t, nil
}

// bounded cuts each answer off at maxAnswer, since minio would read a listing of any size.
type bounded struct{ http.RoundTripper }

func (t bounded) RoundTrip(r *http.Request) (*http.Response, error) {
	resp, err := t.RoundTripper.RoundTrip(r)
	if err == nil {
		resp.Body = http.MaxBytesReader(nil, resp.Body, maxAnswer)
	}
	return resp, err
}

// ErrUnavailable is wrapped by the error for a vault that is down, slow or refusing.
// It says nothing about any log.
var ErrUnavailable = errors.New("the vault is not available")

func unavailable(err error) error {
	var transport *url.Error
	var refusal minio.ErrorResponse
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("%w: it does not answer in time", ErrUnavailable)
	case errors.As(err, &refusal) && refusal.Region != "" && slices.Contains([]string{"PermanentRedirect", "AuthorizationHeaderMalformed", "InvalidRegion"}, refusal.Code):
		return fmt.Errorf("%w: the bucket is in another region; name that with --region %.40s", ErrUnavailable, refusal.Region)
	case errors.As(err, &refusal):
		return fmt.Errorf("%w: it answers %.60s: %.200s", ErrUnavailable, refusal.Code, refusal.Message)
	case errors.As(err, &transport):
		err = transport.Err
	}
	return fmt.Errorf("%w: %.260s", ErrUnavailable, err.Error())
}

// keyHeader carries the public key that signed a checkpoint, for a machine that has never seen it.
const keyHeader = "Nd7-Key"

// put stores an object that nobody can delete for the time of retain, and returns its version.
func (b *Bucket) put(ctx context.Context, name string, data []byte, signer string, retain time.Duration) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, objectPatience)
	defer cancel()
	opts := minio.PutObjectOptions{Mode: minio.Compliance, RetainUntilDate: time.Now().Add(retain).UTC()}
	if signer != "" {
		opts.UserMetadata = map[string]string{keyHeader: url.QueryEscape(signer)}
	}
	sum := md5.Sum(data) // S3 takes no locked object without a checksum.
	info, err := b.s3.PutObject(ctx, b.name, b.prefix+name, bytes.NewReader(data), int64(len(data)), base64.StdEncoding.EncodeToString(sum[:]), "", opts)
	refusal := minio.ToErrorResponse(err)
	switch {
	case refusal.Code == "InvalidRequest", refusal.Code == "NotImplemented": // the second from a server that has no Object Lock at all
		return "", fmt.Errorf("%w: %w", ErrNoLock, unavailable(err))
	case err != nil:
		return "", unavailable(err)
	case info.VersionID == "" || info.VersionID == "null":
		return "", fmt.Errorf("%w: it keeps no versions: %w", ErrUnavailable, ErrNoLock)
	}
	return info.VersionID, nil
}

// ErrWithheld is wrapped, beside ErrUnavailable, by the error for one version that the vault will not give.
// Whoever can ship can make such a one, archived or under a key of their own, so it must not stop the rest.
var ErrWithheld = errors.New("a version cannot be read")

// get returns the first limit bytes of one version, and the key that put was given.
func (b *Bucket) get(ctx context.Context, o object, limit int64) (data []byte, signer string, err error) {
	ctx, cancel := context.WithTimeout(ctx, objectPatience)
	defer cancel()
	body, info, _, err := b.s3.GetObject(ctx, b.name, b.prefix+o.name, minio.GetObjectOptions{VersionID: o.version})
	if refusal := minio.ToErrorResponse(err); slices.Contains([]int{http.StatusBadRequest, http.StatusForbidden, http.StatusNotFound}, refusal.StatusCode) ||
		refusal.StatusCode == 0 && refusal.Code == "InternalError" { // minio's, for a field that it cannot parse
		return nil, "", fmt.Errorf("%w: %w", ErrWithheld, unavailable(err))
	} else if err != nil {
		return nil, "", unavailable(err)
	}
	defer body.Close()
	if data, err = io.ReadAll(io.LimitReader(body, limit)); err != nil {
		return nil, "", unavailable(err)
	}
	signer, _ = url.QueryUnescape(info.UserMetadata[keyHeader]) // A bad one is no key.
	return data, signer, nil
}
