package intercept

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"strconv"
	"strings"
	"sync"
	"time"

	"nd7/helper/api"
	"nd7/sandbox/internal/interlink"
)

// flushEvery is for an answer whose length is known. Any other is passed on as it comes.
const flushEvery = 20 * time.Millisecond

// An exchange is one request that was admitted, and its answer. A redirect goes
// back to the client like any answer, so what follows it is decided afresh.
type exchange struct {
	http.ResponseWriter
	stream *stream
	values map[string]string // by placeholder
	hidden mask
	proxy  httputil.ReverseProxy
	// report has answered recorded now, and not once the answer has left.
	answered interlink.Answer
	report   func()
}

func (in *interceptor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s := r.Context().Value(streamKey{}).(*stream)
	host := s.origin().Host
	verdict, err := in.admit(r.Context(), s.describe(r))
	if err == nil && verdict.Refusal != "" {
		err = &refusal{http.StatusForbidden, verdict.Refusal}
	}
	if err != nil {
		refuse(w, err, host, nil)
		return
	}
	x := &exchange{ResponseWriter: w, stream: s}
	err = x.load(r.Context(), in.values, verdict)
	x.answered = interlink.Answer{Exchange: verdict.Exchange, Unsent: err != nil}
	var once sync.Once
	x.report = func() { once.Do(func() { in.report(x.answered) }) }
	defer once.Do(func() { in.reportSoon(x.answered) })
	if err != nil {
		x.report()
		refuse(w, err, host, nil)
		return
	}
	_ = http.NewResponseController(w).EnableFullDuplex() // HTTP/2 always is
	w.Header()["Content-Type"] = nil                     // not guessed, if the host gives none
	defer func() { x.hidden.header(w.Header()) }()       // the trailers
	x.proxy = httputil.ReverseProxy{
		Transport: in.transport, Rewrite: x.rewrite, ModifyResponse: x.answer, BufferPool: buffers{}, ErrorLog: in.quiet,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { x.report(); refuse(w, err, host, x.hidden) },
	}
	x.proxy.ServeHTTP(x, r)
}

// load gets the values to spend, and the mask of all that the host may know.
func (x *exchange) load(ctx context.Context, from *values, verdict interlink.Verdict) error {
	x.values = map[string]string{}
	for _, named := range verdict.Spend {
		secret, err := from.load(ctx, named)
		if err != nil {
			return &refusal{http.StatusServiceUnavailable, fmt.Sprintf("nd7 could not read the secret: %v.\nThe user can mend that: %s", err, api.HintOf(err))}
		}
		x.values[named.Placeholder], x.hidden = secret.value, append(x.hidden, secret.mask...)
	}
	for _, named := range verdict.Hide {
		secret, _ := from.load(ctx, named) // a value that cannot be read has not been sent in this session
		x.hidden = append(x.hidden, secret.mask...)
	}
	return nil
}

func (x *exchange) rewrite(r *httputil.ProxyRequest) {
	origin := x.stream.origin()
	r.Out.URL.Scheme, r.Out.URL.Host, r.Out.Host = origin.Scheme, origin.Host, origin.Host
	r.Out.URL.User, r.Out.URL.RawQuery = nil, r.In.URL.RawQuery
	if isWebSocket(r.Out.Header) {
		r.Out = r.Out.WithContext(context.WithValue(r.Out.Context(), webSocketKey{}, true))
	}
	if x.hidden = append(x.hidden, spend(r.Out.Header, x.values)...); len(x.hidden) == 0 {
		return
	}
	// The answer must come in a form that can be masked.
	accepted := "identity"
	if strings.Contains(r.In.Header.Get("Accept-Encoding"), "gzip") && r.In.Header["Range"] == nil {
		accepted = "gzip"
	}
	r.Out.Header.Set("Accept-Encoding", accepted)
	r.Out.Header.Del("Sec-WebSocket-Extensions")
}

func (x *exchange) answer(res *http.Response) error {
	// A short answer goes in one write, and is reported after that.
	whole := res.StatusCode != http.StatusSwitchingProtocols && res.ContentLength >= 0 && res.ContentLength <= bufferSize &&
		len(res.Trailer) == 0 && res.Header["Content-Encoding"] == nil
	if x.answered.Status = res.StatusCode; !whole {
		x.report()
		x.proxy.FlushInterval = flushEvery
	}
	res.Header.Del("Alt-Svc") // it would lead the client around the proxy, to nowhere
	if len(x.hidden) == 0 {
		return nil
	}
	if res.StatusCode == http.StatusSwitchingProtocols {
		socket, ok := res.Body.(io.ReadWriteCloser)
		if !ok {
			return errors.New("it changed protocols unasked")
		}
		x.hidden.header(res.Header)
		res.Status, res.Body = "", maskSocket(socket, x.hidden)
		return nil
	}
	if res.Request.Method == http.MethodHead || res.ContentLength == 0 || res.StatusCode == http.StatusNotModified || res.StatusCode == http.StatusNoContent {
		return nil
	}
	if whole {
		return x.maskWhole(res)
	}
	body := io.Reader(res.Body)
	switch coding := strings.Join(res.Header["Content-Encoding"], ","); strings.ToLower(coding) {
	case "", "identity":
	case "gzip", "x-gzip":
		body = &gunzip{from: body}
	default:
		return fmt.Errorf("it answered in the encoding %.40q, which was not offered, and in which a secret could pass unseen", x.hidden.text(coding))
	}
	res.Header.Del("Content-Encoding")
	res.Header.Del("Content-Length") // a placeholder's is not its value's
	res.ContentLength, res.Body = -1, readCloser{&maskedReader{mask: x.hidden, from: body}, res.Body}
	return nil
}

func (x *exchange) maskWhole(res *http.Response) error {
	data, err := io.ReadAll(res.Body)
	data, _ = x.hidden.apply(nil, data, mask.none)
	res.ContentLength, res.Body = int64(len(data)), readCloser{bytes.NewReader(data), res.Body}
	res.Header.Set("Content-Length", strconv.Itoa(len(data)))
	return err
}

// WriteHeader sees interim answers too.
func (x *exchange) WriteHeader(status int) {
	x.hidden.header(x.Header())
	x.ResponseWriter.WriteHeader(status)
}

// Unwrap lets the proxy flush, and take the connection over.
func (x *exchange) Unwrap() http.ResponseWriter { return x.ResponseWriter }

// gunzip waits for the first read, so that the head of a stream is not held for its body.
type gunzip struct {
	from io.Reader
	open *gzip.Reader
}

func (g *gunzip) Read(p []byte) (n int, err error) {
	if g.open == nil {
		if g.open, err = gzip.NewReader(g.from); err != nil {
			return 0, err
		}
	}
	return g.open.Read(p)
}

type buffers struct{}

const bufferSize = 32 << 10

var bufferPool = sync.Pool{New: func() any { return new([bufferSize]byte) }}

func (buffers) Get() []byte  { return bufferPool.Get().(*[bufferSize]byte)[:] }
func (buffers) Put(b []byte) { bufferPool.Put((*[bufferSize]byte)(b)) }
