package monitor

import (
	"net/http"

	"github.com/rs/zerolog"

	"github.com/redrive-nats/redrive/worker/admin"
)

// log is for the changes that a page or the API makes.
func (m *Monitor) log(r *http.Request) *zerolog.Logger {
	log := m.options.Log.With().Str("component", "monitor").Str("from", r.RemoteAddr).Logger()
	return &log
}

func (m *Monitor) setPaused(r *http.Request, paused bool) (changed bool, err error) {
	set, done := m.admin.Resume, "resumed"
	if paused {
		set, done = m.admin.Pause, "paused"
	}
	if changed, err = set(r.Context(), r.PathValue("flow")); changed {
		m.log(r).Info().Str("flow", r.PathValue("flow")).Msg(done)
	}
	m.lookout.Changed()
	return changed, err
}

func (m *Monitor) start(r *http.Request, action admin.Action, q query) (admin.Operation, error) {
	order, err := q.order(action)
	if err != nil {
		return admin.Operation{}, err
	}
	op, err := m.operations.Start(r.Context(), order)
	if err == nil {
		// The text filters are left out: they can quote a payload.
		selection := q.with("contains", "").with("error", "").Encode()
		m.log(r).Info().Str("operation", op.ID).Str("selection", clip(selection, 500)).Msg("started a " + string(action))
	}
	return op, err
}

func (m *Monitor) edit(r *http.Request, payload []byte) (admin.Entry, error) {
	e, err := m.admin.Edit(r.Context(), r.PathValue("key"), payload)
	if err == nil {
		m.log(r).Info().Stringer("key", e.Key).Msg("edited a payload")
	}
	return e, err
}
