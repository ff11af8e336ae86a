package flows

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// isSection reports whether a type is written as keys with fixed names.
func isSection(t reflect.Type) bool {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t.Kind() == reflect.Struct && len(keyedFields(t)) > 0
}

// keyedFields gives the fields of a struct that are keys of the flow file.
func keyedFields(t reflect.Type) []reflect.StructField {
	return slices.DeleteFunc(slices.Collect(t.Fields()), func(f reflect.StructField) bool { return f.Tag.Get("key") == "" })
}

func keysOf(section reflect.Type) []string {
	var keys []string
	for _, field := range keyedFields(section) {
		keys = append(keys, field.Tag.Get("key"))
	}
	return keys
}

// homesOf lists the places below key where a key of this name is right.
func homesOf(name, key string, t reflect.Type) []string {
	switch t.Kind() {
	case reflect.Map:
		return homesOf(name, key+".<name>", t.Elem())
	case reflect.Pointer, reflect.Slice:
		return homesOf(name, key, t.Elem())
	case reflect.Struct:
		var homes []string
		for _, field := range keyedFields(t) {
			switch tag := field.Tag.Get("key"); {
			case tag == name && key == "":
				homes = append(homes, "at the top")
			case tag == name:
				homes = append(homes, "under "+key)
			default:
				homes = append(homes, homesOf(name, childKey(key, tag), field.Type)...)
			}
		}
		return homes
	default:
		return nil
	}
}

func childKey(key, name string) string {
	if key == "" {
		return name
	}
	return key + "." + name
}

func itemKey(key string, i int) string { return fmt.Sprintf("%s[%d]", key, i) }

func parentKey(key string) string { return key[:max(strings.LastIndexAny(key, ".["), 0)] }
