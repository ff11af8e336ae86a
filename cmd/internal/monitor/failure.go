package monitor

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/admin"
)

// refusal is an error with its HTTP status.
type refusal struct {
	error
	status int
}

func refuse(status int, format string, args ...any) error {
	return refusal{fmt.Errorf(format, args...), status}
}

func badParameter(name, format string, args ...any) error {
	return refuse(http.StatusBadRequest, "%.50s: %w", name, fmt.Errorf(format, args...))
}

func unreadableBody(err error) error {
	if large, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return tooLarge(large.Limit)
	}
	return refuse(http.StatusBadRequest, "the request cannot be read: %w", err)
}

func tooLarge(limit int64) error {
	return refuse(http.StatusRequestEntityTooLarge, "the body is larger than %s", byteSize(int(limit)))
}

// statusOf takes any error that is not about the request for one of NATS.
func statusOf(r *http.Request, err error) int {
	if refused, ok := errors.AsType[refusal](err); ok {
		return refused.status
	}
	unknown, isUnknown := errors.AsType[*admin.UnknownError](err)
	switch {
	case isUnknown && r.PathValue("flow") == "" && (unknown.Kind == "flow" || unknown.Kind == "receiver"),
		errors.As(err, new(admin.InputError)):
		return http.StatusBadRequest
	case isUnknown:
		return http.StatusNotFound
	case errors.Is(err, admin.ErrBusy), errors.As(err, new(*store.UnreadableError)):
		return http.StatusConflict
	case errors.Is(err, admin.ErrTooManyOperations):
		return http.StatusTooManyRequests
	}
	return http.StatusServiceUnavailable
}

type apiError struct {
	Error string `json:"error"`
}

type failureView struct {
	Text string
	// AboutMessage says that a message was not found, and Passing that the same
	// address may work soon.
	AboutMessage, Passing bool
}

func (m *Monitor) fail(w http.ResponseWriter, r *http.Request, err error) {
	status, text := statusOf(r, err), err.Error()
	title := http.StatusText(status)
	if status == http.StatusServiceUnavailable {
		title = "NATS cannot be read"
	}
	view := failureView{
		Text: text, AboutMessage: status == http.StatusNotFound && r.PathValue("key") != "",
		Passing: status == http.StatusServiceUnavailable && r.Method == http.MethodGet,
	}
	if isAPI(r) || m.render(w, r, page{status: status, template: "failure", Title: title, View: view}) != nil {
		deny(w, r, status, text)
	}
}
