package demo

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"github.com/rs/zerolog"
)

// maxOrderBytes is the largest message that NATS takes by default.
const maxOrderBytes = 1 << 20

// order is a sample message. It says itself how the receiver will treat it.
type order struct {
	ID       int    `json:"id"`
	Item     string `json:"item"`
	Quantity int    `json:"quantity"`
	// Fail is the number of attempts that get a 503.
	Fail int `json:"fail,omitempty"`
}

// Receiver is an unreliable endpoint for orders, on any path. A body with
// "fail": N gets a 503 on its first N attempts, redrives included. One with a
// quantity below 1 gets a 422. Everything else is accepted.
func Receiver(log zerolog.Logger) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /readyz", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		attempt, _ := strconv.Atoi(r.Header.Get("Redrive-Attempt"))
		status, answer := judge(io.LimitReader(r.Body, maxOrderBytes), max(attempt, 1))
		log.Info().Str("id", r.Header.Get("Redrive-Id")).Int("attempt", attempt).Int("status", status).Msg(answer)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"ok":%t,"message":%q}`, status == http.StatusOK, answer)
	})
	return mux
}

func judge(body io.Reader, attempt int) (status int, answer string) {
	o := order{Quantity: 1}
	_ = json.NewDecoder(body).Decode(&o) // what is no order asks for no failure
	switch {
	case o.Quantity < 1:
		return http.StatusUnprocessableEntity, "the quantity must be at least 1"
	case attempt <= o.Fail:
		return http.StatusServiceUnavailable, "the warehouse system is not answering"
	default:
		return http.StatusOK, "order accepted"
	}
}
