package acks

import (
	"io"
	"net/http"
	"path"

	"github.com/nats-io/nats.go"
)

// ServeHTTP takes an acknowledgment whose token is the last part of the path.
// It answers 202 once the acknowledgment is stored.
func (k *Desk) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "POST the acknowledgment", http.StatusMethodNotAllowed)
		return
	}
	if k.key.Load() == nil {
		http.Error(w, "the worker is starting; try again", http.StatusServiceUnavailable)
		return
	}
	refuse := func(status int, kind string, why error) {
		k.refuse(kind, why)
		http.Error(w, why.Error(), status)
	}
	token := path.Base(r.URL.Path)
	if _, _, err := k.open(token); err != nil {
		refuse(http.StatusNotFound, unknownToken, err)
		return
	}
	data, err := io.ReadAll(io.LimitReader(r.Body, maxBody+1))
	if err == nil {
		_, err = parseBody(data)
	}
	switch {
	case len(data) > maxBody:
		refuse(http.StatusRequestEntityTooLarge, malformed, errTooLarge)
	case err != nil:
		refuse(http.StatusBadRequest, malformed, err)
	default:
		if _, err := k.State.Client.Publish(r.Context(), &nats.Msg{Subject: k.State.Names.Ack(token), Data: data}); err != nil {
			http.Error(w, "the acknowledgment could not be stored; try again", http.StatusServiceUnavailable)
			return
		}
		w.WriteHeader(http.StatusAccepted)
	}
}
