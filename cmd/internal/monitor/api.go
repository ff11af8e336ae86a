package monitor

import (
	"encoding/json"
	"net/http"

	"github.com/redrive-nats/redrive/worker/admin"
)

// endpoint is one operation of openapi.yaml.
type endpoint struct {
	pattern string
	// parameters lists those of the query.
	parameters []string
	serve      apiHandler
}

type apiHandler func(http.ResponseWriter, *http.Request, query) error

func (m *Monitor) endpoints() []endpoint {
	return []endpoint{
		{"GET /api/openapi.yaml", nil, openAPI},
		{"GET /api/overview", nil, answer(m.apiOverview)},
		{"GET /api/flows", []string{"limit", "cursor"}, answer(m.apiFlows)},
		{"GET /api/flows/{flow}", nil, answer(m.apiFlow)},
		{"POST /api/flows/{flow}/pause", nil, answer(m.apiSwitch(true))},
		{"POST /api/flows/{flow}/resume", nil, answer(m.apiSwitch(false))},
		{"GET /api/messages", filtersAnd("status", "limit", "cursor"), answer(m.apiMessages)},
		{"GET /api/messages/{key}", nil, answer(m.apiMessage)},
		{"GET /api/entries", filtersAnd("limit", "cursor"), m.apiEntries},
		{"GET /api/entries/count", filtersAnd("limit"), patient(answer(m.apiCount))},
		{"GET /api/entries/groups", filtersAnd("limit", "cursor"), patient(answer(m.apiGroups))},
		{"POST /api/entries/redrive", append([]string{"rate"}, actionParameters...), m.apiStart(admin.ActionRedrive)},
		{"POST /api/entries/discard", actionParameters, m.apiStart(admin.ActionDiscard)},
		{"GET /api/entries/{key}", nil, answer(m.apiEntry)},
		{"GET /api/entries/{key}/payload", []string{"original"}, m.apiPayload},
		{"PUT /api/entries/{key}/payload", nil, m.apiEdit},
		{"GET /api/operations/{id}", nil, answer(m.apiOperation)},
		{"POST /api/operations/{id}/stop", nil, answer(m.apiStop)},
	}
}

func (e endpoint) handler() handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		// A selection in a body would otherwise be passed over.
		if r.Method == http.MethodPost && r.ContentLength != 0 {
			return refuse(http.StatusBadRequest, "this request takes no body; put its parameters in the query")
		}
		q, err := parseQuery(r.URL.RawQuery, e.parameters)
		if err != nil {
			return err
		}
		return e.serve(w, r, q)
	}
}

// answer serves what a function gives as JSON.
func answer[T any](get func(*http.Request, query) (T, error)) apiHandler {
	return func(w http.ResponseWriter, r *http.Request, q query) error {
		value, err := get(r, q)
		if err != nil {
			return err
		}
		return writeJSON(w, http.StatusOK, value)
	}
}

func patient(serve apiHandler) apiHandler {
	return func(w http.ResponseWriter, r *http.Request, q query) error {
		allowScan(w)
		return serve(w, r, q)
	}
}

func writeJSON[T any](w http.ResponseWriter, status int, value T) error {
	data, err := json.Marshal(value)
	if err == nil {
		write(w, status, "application/json", append(data, '\n'))
	}
	return err
}

func write(w http.ResponseWriter, status int, contentType string, body []byte) {
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(status)
	_, _ = w.Write(body) // the client may be gone
}

func openAPI(w http.ResponseWriter, _ *http.Request, _ query) error {
	write(w, http.StatusOK, "text/plain; charset=utf-8", embedded("openapi.yaml"))
	return nil
}

func (m *Monitor) apiOverview(r *http.Request, _ query) (*overview, error) {
	return m.overview(r.Context())
}

type flowList struct {
	Flows []admin.Flow `json:"flows"`
	Next  string       `json:"next,omitempty"`
}

func (m *Monitor) apiFlows(r *http.Request, q query) (list flowList, err error) {
	all, err := m.admin.Flows(r.Context())
	if err == nil {
		list.Flows, list.Next, err = pageOf(all, q)
	}
	return list, err
}

func (m *Monitor) apiFlow(r *http.Request, _ query) (*flowDetail, error) {
	return m.flow(r.Context(), r.PathValue("flow"))
}

type switched struct {
	Flow    string `json:"flow"`
	Paused  bool   `json:"paused"`
	Changed bool   `json:"changed"`
}

func (m *Monitor) apiSwitch(paused bool) func(*http.Request, query) (switched, error) {
	return func(r *http.Request, _ query) (switched, error) {
		changed, err := m.setPaused(r, paused)
		return switched{r.PathValue("flow"), paused, changed}, err
	}
}

func (m *Monitor) apiStart(action admin.Action) apiHandler {
	return func(w http.ResponseWriter, r *http.Request, q query) error {
		op, err := m.start(r, action, q)
		if err != nil {
			return err
		}
		w.Header().Set("Location", "../operations/"+op.ID)
		return writeJSON(w, http.StatusAccepted, op)
	}
}

func (m *Monitor) apiOperation(r *http.Request, _ query) (admin.Operation, error) {
	return m.operations.Get(r.Context(), r.PathValue("id"))
}

func (m *Monitor) apiStop(r *http.Request, _ query) (admin.Operation, error) {
	return m.operations.Stop(r.Context(), r.PathValue("id"))
}
