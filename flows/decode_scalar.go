package flows

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"
)

// secretKey matches the keys whose text from the environment is a secret.
var secretKey = regexp.MustCompile(`^receivers\..*\.http\.(url|headers\..*|csrf\.url|oauth2\.token_url)$`)

// scalar reads one value. A variable whose default is empty, ${NAME:-}, leaves
// the key out when it is not set.
func (d *decoder) scalar(key string, n *yaml.Node, v reflect.Value) (given bool) {
	switch {
	case n.Kind != yaml.ScalarNode:
		d.refuse(key, n, "found %s, but this takes a single value; put text that begins with { or [ in quotes", shapeOf(n))
		return true
	case isNull(n):
		d.refuse(key, n, "has no value; give one, or remove the key")
		return true
	}
	value, problems := expand(n.Value, d.env)
	for _, err := range problems {
		d.refuse(key, n, "%v", err)
	}
	if len(value) == 0 && n.Value != "" && len(problems) == 0 {
		return false
	}
	if secretKey.MatchString(key) {
		d.secrets = append(d.secrets, value.fromEnvironment()...)
	}
	if err := assign(v, value); err != nil && len(problems) == 0 {
		if len(value.fromEnvironment()) > 0 {
			err = fmt.Errorf("%w (from %s)", err, value.written())
		}
		d.refuse(key, n, "%v", err)
	}
	return true
}

// assign refuses zero and the empty text, which in a struct stand for the default.
func assign(v reflect.Value, value pieces) (err error) {
	text := strings.TrimSpace(value.text())
	switch target := v.Addr().Interface().(type) {
	case **Template:
		*target = &Template{source: value}
		return nil
	case **Expr:
		*target = &Expr{source: value}
		return nil
	case *Secret:
		// A secret that was read from a file often ends with a line break.
		*target = Secret(strings.TrimRight(value.text(), "\r\n"))
		return nil
	case **float64:
		*target = new(float64)
		**target, err = parseNumber(text)
		return err
	case *bool:
		*target, err = parseBool(text)
		return err
	case *float64:
		*target, err = parseNumber(text)
	case *int:
		*target, err = parseCount(text)
	case *int64: // Only sizes have this type.
		*target, err = parseSize(text)
	case *time.Duration:
		*target, err = ParseDuration(text)
	case *Rate:
		*target, err = parseRate(text)
	case *StatusRange:
		*target, err = parseStatus(text)
	default:
		v.SetString(text)
	}
	switch {
	case err != nil || !v.IsZero():
		return err
	case text == "":
		return errors.New("is empty; give a value, or remove the key")
	}
	return errors.New("is zero; use a value above zero, or remove the key")
}

func parseCount(text string) (int, error) {
	n, err := strconv.Atoi(strings.ReplaceAll(text, "_", ""))
	if err != nil {
		return 0, fmt.Errorf("%q is not a whole number; write digits only, such as 10", text)
	}
	return n, nil
}

func parseNumber(text string) (float64, error) {
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
		return 0, fmt.Errorf("%q is not a number; write one such as 2 or 0.5", text)
	}
	return n, nil
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither true nor false; write true", text)
}
