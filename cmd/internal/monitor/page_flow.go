package monitor

import (
	"net/http"
	"net/url"

	"github.com/redrive-nats/redrive/worker/admin"
)

type flowView struct {
	*flowDetail
	Row    flowRow
	Tiles  tiles
	Charts []chart
}

// Target says where a receiver sends, if the flow's description has it.
func (v flowView) Target(receiver string) string {
	for _, r := range v.Flow.Receivers {
		if r.Name == receiver {
			return r.Target
		}
	}
	return ""
}

func (v flowView) BlockedKeys() (n int) {
	for _, r := range v.Receivers {
		n += r.BlockedKeys
	}
	return n
}

func (m *Monitor) flowPage(w http.ResponseWriter, r *http.Request) error {
	name := r.PathValue("flow")
	d, err := m.flow(r.Context(), name)
	if err != nil {
		return err
	}
	view := flowView{d, flowRow{Name: name, Receivers: d.Receivers}, tiles{d.Totals, admin.Sum(d.Hours).Completed, name}, charts(d.Hours)}
	return m.render(w, r, page{template: "flow", Title: "Flow " + name, Refresh: refreshEvery, View: view})
}

func (m *Monitor) switchForm(paused bool) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		form, err := readForm(w, r)
		if err == nil {
			_, err = m.setPaused(r, paused)
		}
		if err != nil {
			return err
		}
		if form.Get("from") == "flow" {
			redirect(w, r, "flows/"+url.PathEscape(r.PathValue("flow")))
		} else {
			redirect(w, r, "")
		}
		return nil
	}
}
