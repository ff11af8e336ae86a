package flows

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
)

// settingsOf lists the keys of a prepared flow or receiver that have a value.
// It goes by the fields' tags, so that a new key shows without more code.
func settingsOf(section any, omit ...string) []Setting {
	list := settingList{omit: omit}
	list.add("", reflect.ValueOf(section))
	return list.settings
}

type settingList struct {
	omit     []string
	settings []Setting
}

func (l *settingList) add(key string, v reflect.Value) {
	if v.IsZero() || slices.Contains(l.omit, key) {
		return
	}
	switch {
	case isSection(v.Type()):
		v = reflect.Indirect(v)
		for _, field := range keyedFields(v.Type()) {
			l.add(childKey(key, field.Tag.Get("key")), v.FieldByIndex(field.Index))
		}
	case v.Kind() == reflect.Slice && isSection(v.Type().Elem()):
		for i := range v.Len() {
			l.add(itemKey(key, i), v.Index(i))
		}
	default:
		if value := showValue(key, v); value != "" {
			l.settings = append(l.settings, Setting{key, value})
		}
	}
}

func showValue(key string, v reflect.Value) string {
	switch value := v.Interface().(type) {
	case time.Duration:
		return FormatDuration(value)
	case *float64:
		return fmt.Sprint(*value)
	case map[string]*Template: // Only the names: a header's value may be a key.
		return strings.Join(sortedKeys(value), ", ")
	}
	switch {
	case v.Kind() == reflect.Slice:
		items := make([]string, v.Len())
		for i := range items {
			items[i] = showValue(key, v.Index(i))
		}
		return strings.Join(items, ", ")
	case strings.HasSuffix(key, "url"): // A token or CSRF URL may be from the environment.
		return redacted
	}
	return fmt.Sprint(v.Interface())
}
