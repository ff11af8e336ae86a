package monitor

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/redrive-nats/redrive/worker/admin"
)

// apiEntries joins the entries' JSON itself. encoding/json would parse each
// again, which adds a third to the time.
func (m *Monitor) apiEntries(w http.ResponseWriter, r *http.Request, q query) error {
	l, err := q.listing()
	if err != nil {
		return err
	}
	leaf, err := m.admin.Entries(r.Context(), l.selection, l.cursor, l.size)
	if err != nil {
		return err
	}
	entries := make([][]byte, len(leaf.Items))
	for i, e := range leaf.Items {
		if entries[i], err = e.MarshalJSON(); err != nil {
			return err
		}
	}
	tail := []byte("]")
	if leaf.Next != "" {
		next, _ := json.Marshal(leaf.Next) // a string cannot fail
		tail = fmt.Appendf(tail, `,"next":%s`, next)
	}
	if leaf.Unreadable > 0 {
		tail = fmt.Appendf(tail, `,"unreadable":%d`, leaf.Unreadable)
	}
	write(w, http.StatusOK, "application/json", slices.Concat([]byte(`{"entries":[`), bytes.Join(entries, []byte(",")), tail, []byte("}\n")))
	return nil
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
