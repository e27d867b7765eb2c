package vault

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestCheckLockGoesByWhatTheBucketDoes(t *testing.T) {
	r := newRig(t)
	must(t, r.bucket.CheckLock(t.Context(), "laptop", 24*time.Hour))

	deletion := func(req *http.Request) bool { return req.Method == http.MethodDelete }
	upload := func(req *http.Request) bool { return req.Method == http.MethodPut }
	bypass := func(req *http.Request) bool { return req.Header.Get("X-Amz-Bypass-Governance-Retention") != "" }
	asking := func(what string) func(*http.Request) bool {
		return func(req *http.Request) bool { return req.URL.Query().Has(what) }
	}
	retention := func(mode string, left time.Duration) string {
		return "<Retention><Mode>" + mode + "</Mode><RetainUntilDate>" + time.Now().Add(left).UTC().Format(time.RFC3339) + "</RetainUntilDate></Retention>"
	}
	for name, c := range map[string]struct {
		fits   func(*http.Request) bool
		status int
		body   string
		want   error
	}{
		"deletes":               {deletion, http.StatusNoContent, "", ErrNoLock},
		"deletes with a bypass": {bypass, http.StatusNoContent, "", ErrNoLock},
		"fails to answer that":  {deletion, http.StatusNotImplemented, "", ErrUnavailable},
		"keeps no retention":    {asking("retention"), http.StatusNotFound, "", ErrNoLock},
		"keeps a weaker one":    {asking("retention"), http.StatusOK, retention("GOVERNANCE", 24*time.Hour), ErrNoLock},
		"keeps a shorter one":   {asking("retention"), http.StatusOK, retention("COMPLIANCE", time.Hour), ErrNoLock},
		"lists no versions":     {asking("versions"), http.StatusOK, "<ListVersionsResult></ListVersionsResult>", ErrNoLock},
		"makes no versions":     {upload, http.StatusOK, "", ErrNoLock},
		"knows of no lock":      {upload, http.StatusNotImplemented, "<Error><Code>NotImplemented</Code></Error>", ErrNoLock},
	} {
		r.answer(c.fits, c.status, c.body)
		if err := r.bucket.CheckLock(t.Context(), "laptop", 24*time.Hour); !errors.Is(err, c.want) {
			t.Errorf("a bucket that %s: %v", name, err)
		}
	}
	r.answer(upload, http.StatusBadRequest, "<Error><Code>AuthorizationHeaderMalformed</Code><Region>eu-west-1</Region></Error>")
	if err := r.bucket.CheckLock(t.Context(), "laptop", time.Hour); err == nil || !strings.Contains(err.Error(), "--region eu-west-1") {
		t.Errorf("a bucket in another region: %v", err)
	}
}
