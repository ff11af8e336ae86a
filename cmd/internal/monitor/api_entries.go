package monitor

import (
	"io"
	"mime"
	"net/http"
	"strconv"
	"time"

	"github.com/redrive-nats/redrive/worker/admin"
)

type entryList struct {
	Entries    []admin.Entry `json:"entries"`
	Next       string        `json:"next,omitempty"`
	Unreadable int           `json:"unreadable,omitempty"`
}

func (m *Monitor) apiEntries(r *http.Request, q query) (entryList, error) {
	l, err := q.listing()
	if err != nil {
		return entryList{}, err
	}
	leaf, err := m.admin.Entries(r.Context(), l.selection, l.cursor, l.size)
	return entryList{leaf.Items, leaf.Next, leaf.Unreadable}, err
}

type messageList struct {
	Messages   []admin.Summary `json:"messages"`
	Next       string          `json:"next,omitempty"`
	Unreadable int             `json:"unreadable,omitempty"`
}

func (m *Monitor) apiMessages(r *http.Request, q query) (messageList, error) {
	l, err := q.listing()
	if err != nil {
		return messageList{}, err
	}
	leaf, err := m.admin.Browse(r.Context(), l.stage, l.selection, l.cursor, l.size)
	return messageList{leaf.Items, leaf.Next, leaf.Unreadable}, err
}

type shownMessages struct {
	Messages []*admin.Message `json:"messages"`
}

func (m *Monitor) apiMessage(r *http.Request, _ query) (shownMessages, error) {
	all, err := m.admin.Show(r.Context(), r.PathValue("key"))
	return shownMessages{all}, err
}

func (m *Monitor) apiEntry(r *http.Request, _ query) (admin.Entry, error) {
	return m.admin.Entry(r.Context(), r.PathValue("key"))
}

func (m *Monitor) apiCount(r *http.Request, q query) (admin.Counted, error) {
	sel, err := q.target()
	if err != nil {
		return admin.Counted{}, err
	}
	return m.admin.Count(r.Context(), sel)
}

type groupList struct {
	Groups []admin.Group `json:"groups"`
	Next   string        `json:"next,omitempty"`
}

func (m *Monitor) apiGroups(r *http.Request, q query) (list groupList, err error) {
	l, err := q.listing()
	if err != nil {
		return list, err
	}
	all, err := m.admin.Group(r.Context(), l.selection)
	if err == nil {
		list.Groups, list.Next, err = pageOf(all, q)
	}
	return list, err
}

// pageOf pages a list that is in memory. Its cursor is an offset.
func pageOf[T any](all []T, q query) (part []T, next string, err error) {
	size, err := q.number("limit", defaultPageSize, maxPageSize)
	if err != nil {
		return nil, "", err
	}
	from, err := q.number("cursor", 0, 1<<30)
	if end := from + size; end < len(all) {
		return all[from:end], strconv.Itoa(end), err
	}
	return all[min(from, len(all)):], "", err
}

// allowScan lifts the server's limit for a handler that reads the whole data store.
func allowScan(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(15 * time.Minute)) // else the limit stays
}

// apiPayload never gives the payload's own content type, under which a browser might run it.
func (m *Monitor) apiPayload(w http.ResponseWriter, r *http.Request, q query) error {
	original, err := q.flag("original")
	if err != nil {
		return err
	}
	e, err := m.admin.Entry(r.Context(), r.PathValue("key"))
	if err != nil {
		return err
	}
	body := e.Body()
	if original {
		body = e.Payload
	}
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": e.String() + ".payload"}))
	write(w, http.StatusOK, "application/octet-stream", body)
	return nil
}

func (m *Monitor) apiEdit(w http.ResponseWriter, r *http.Request, _ query) error {
	if r.ContentLength > admin.MaxPayload {
		return tooLarge(admin.MaxPayload)
	}
	payload, err := io.ReadAll(http.MaxBytesReader(w, r.Body, admin.MaxPayload))
	if err != nil {
		return unreadableBody(err)
	}
	e, err := m.edit(r, payload)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, e)
}
