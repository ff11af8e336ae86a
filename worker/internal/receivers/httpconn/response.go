package httpconn

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"slices"

	"github.com/valyala/fasthttp"
)

const (
	maxHead = 256 << 10
	// maxSkip is the most of an unwanted body that is read to save its connection.
	maxSkip = 1 << 20
	// chunked is what fasthttp gives as the length of a chunked body.
	chunked = -1
)

var (
	errClosed   = errors.New("the connection was closed before the response was complete")
	errNotHTTP  = errors.New("the response is not valid HTTP/1.1")
	errLongHead = fmt.Errorf("the response's headers exceed %d KiB", maxHead>>10)
)

// Response can be used for one call after another, and keeps its buffers.
type Response struct {
	// Limit is the most of a body that is kept. The caller sets it.
	Limit int
	// Status is zero if no response came.
	Status int

	head fasthttp.ResponseHeader
	body []byte
	cut  bool
}

// Get returns the first value of a header.
func (r *Response) Get(name string) string { return string(r.head.Peek(name)) }

// Header returns a copy of the headers.
func (r *Response) Header() http.Header {
	r.head.SetNoDefaultContentType(true)
	header := make(http.Header)
	for name, value := range r.head.All() {
		header.Add(string(name), string(value))
	}
	return header
}

// Body returns up to Limit bytes of the body, unpacked if it came as gzip, and
// whether more would have followed. The bytes are good until the next call.
func (r *Response) Body() (body []byte, cut bool) {
	if !bytes.EqualFold(r.head.ContentEncoding(), []byte("gzip")) {
		return r.body, r.cut
	}
	unpacked, err := gzip.NewReader(bytes.NewReader(r.body))
	if err != nil {
		return r.body, r.cut
	}
	body, err = appendUpTo(nil, unpacked, r.Limit+1)
	return body[:min(len(body), r.Limit)], !errors.Is(err, io.EOF) || len(body) > r.Limit
}

func (r *Response) reset() {
	r.Status, r.body, r.cut = 0, r.body[:0], false
}

func (r *Response) read(c *conn, method string) (reusable bool, err error) {
	if err := r.readHead(c); err != nil {
		return false, err
	}
	ended := r.Status != http.StatusSwitchingProtocols
	if r.hasBody(method) {
		ended, err = r.readBody(c)
	}
	if err != nil {
		r.cut = true
		return false, c.failure()
	}
	return ended && !r.head.ConnectionClose() && c.reader.Buffered() == 0 && c.readErr == nil, nil
}

// readHead reads up to the final status, past any interim ones.
func (r *Response) readHead(c *conn) error {
	for {
		err := r.head.Read(c.reader)
		if _, full := errors.AsType[*fasthttp.ErrSmallBuffer](err); full {
			if c.reader.Size() >= maxHead {
				return errLongHead
			}
			c.reader = bufio.NewReaderSize(c.reader, 4*c.reader.Size()) // nothing was consumed
			continue
		}
		if err != nil {
			return c.failure()
		}
		if status := r.head.StatusCode(); status >= http.StatusOK || status == http.StatusSwitchingProtocols {
			r.Status = status
			return nil
		}
	}
}

func (r *Response) hasBody(method string) bool {
	return r.Status >= http.StatusOK && r.Status != http.StatusNoContent &&
		r.Status != http.StatusNotModified && method != http.MethodHead
}

// readBody reports whether the connection stands at the end of the response.
func (r *Response) readBody(c *conn) (ended bool, err error) {
	switch length := r.head.ContentLength(); {
	case length >= 0:
		return r.readSized(c, length)
	case length == chunked:
		err := r.readToEnd(httputil.NewChunkedReader(c.reader))
		return err == nil && !r.cut && skipTrailer(c.reader), err
	default:
		return false, r.readToEnd(c.reader)
	}
}

func (r *Response) readSized(c *conn, length int) (ended bool, err error) {
	keep := min(length, r.Limit)
	if r.body, err = appendUpTo(r.body, c.reader, keep); len(r.body) < keep {
		return false, err
	}
	r.cut = keep < length
	if length-keep > maxSkip {
		return false, nil
	}
	_, err = c.reader.Discard(length - keep)
	return err == nil, nil
}

func (r *Response) readToEnd(body io.Reader) (err error) {
	r.body, err = appendUpTo(r.body, body, r.Limit+1)
	if r.cut = len(r.body) > r.Limit; r.cut || errors.Is(err, io.EOF) {
		r.body = r.body[:min(len(r.body), r.Limit)]
		return nil
	}
	return err
}

func skipTrailer(reader *bufio.Reader) bool {
	for {
		line, err := reader.ReadSlice('\n')
		if err != nil || len(bytes.TrimSpace(line)) == 0 {
			return err == nil
		}
	}
}

// appendUpTo reads until b has size bytes or reading fails, io.EOF included.
func appendUpTo(b []byte, from io.Reader, size int) (_ []byte, err error) {
	for len(b) < size && err == nil {
		b = slices.Grow(b, min(size-len(b), 4096))
		var n int
		n, err = from.Read(b[len(b):min(cap(b), size)])
		b = b[:len(b)+n]
	}
	return b, err
}

// failure says why reading stopped. The parsers' own errors quote pieces of the
// response, which may be pieces of a secret.
func (c *conn) failure() error {
	switch {
	case errors.Is(c.readErr, io.EOF), errors.Is(c.readErr, io.ErrUnexpectedEOF):
		return errClosed
	case c.readErr != nil:
		return c.readErr
	default:
		return errNotHTTP
	}
}
