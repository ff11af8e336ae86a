package monitor

import (
	"bytes"
	"io"
	"net/http"

	"github.com/redrive-nats/redrive/worker/admin"
)

// maxEditable is the largest payload that is edited in the page.
const maxEditable = 1 << 20

type editView struct {
	admin.Entry
	// Editable says that Text survives a text area.
	Editable bool
	Text     string
}

func (m *Monitor) editPage(w http.ResponseWriter, r *http.Request) error {
	e, err := m.admin.Entry(r.Context(), r.PathValue("key"))
	if err != nil {
		return err
	}
	view := editView{Entry: e, Editable: editable(e.Body())}
	if view.Editable {
		view.Text = string(e.Body())
	}
	return m.render(w, r, page{template: "edit", Title: "Edit " + e.ID, Section: "messages", View: view})
}

// editable wants one kind of line end, because a browser sends all as CRLF.
func editable(body []byte) bool {
	if len(body) > maxEditable || !isText(body) {
		return false
	}
	pairs := bytes.Count(body, []byte("\r\n"))
	return bytes.Count(body, []byte("\r")) == pairs && (pairs == 0 || bytes.Count(body, []byte("\n")) == pairs)
}

func (m *Monitor) editForm(w http.ResponseWriter, r *http.Request) error {
	e, err := m.admin.Entry(r.Context(), r.PathValue("key"))
	if err != nil {
		return err
	}
	payload, redrive, err := readEdit(w, r, e.Body())
	if err != nil {
		return err
	}
	// An edit changes the idempotency key, so an unchanged payload is none.
	if !bytes.Equal(payload, e.Body()) {
		if _, err := m.edit(r, payload); err != nil {
			return err
		}
	}
	if redrive {
		return m.follow(w, r, admin.ActionRedrive, query{}.with("id", e.String()).with("expected", "1"))
	}
	redirect(w, r, "messages/"+e.String())
	return nil
}

// readEdit gives the file if one was chosen, and else the text with the line ends of before.
func readEdit(w http.ResponseWriter, r *http.Request, before []byte) (payload []byte, redrive bool, err error) {
	parts, err := readParts(w, r)
	if err != nil {
		return nil, false, unreadableBody(err)
	}
	_, redrive = parts["redrive"]
	if file, chosen := parts["file"]; chosen {
		return file, redrive, nil
	}
	text, given := parts["text"]
	if !given {
		return nil, false, badParameter("file", "choose the file with the new payload")
	}
	if !bytes.Contains(before, []byte("\r\n")) {
		text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	}
	return text, redrive, nil
}

// readParts keeps all in memory: a worker may have no folder to write to.
func readParts(w http.ResponseWriter, r *http.Request) (map[string][]byte, error) {
	r.Body = http.MaxBytesReader(w, r.Body, admin.MaxPayload+4*maxEditable)
	form, err := r.MultipartReader()
	parts := map[string][]byte{}
	for err == nil {
		part, end := form.NextPart()
		if end == io.EOF { // a wrapped one is a form that was cut off
			return parts, nil
		} else if end != nil {
			return nil, end
		}
		if name := part.FormName(); name == "text" || name == "redrive" || name == "file" && part.FileName() != "" {
			parts[name], err = io.ReadAll(part)
		}
	}
	return nil, err
}
