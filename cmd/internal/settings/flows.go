package settings

import (
	"github.com/kelseyhightower/envconfig"
)

// Flows says where the flows come from: a file, or four variables.
type Flows struct {
	file text
}

func (p *problems) flows() Flows {
	var v struct {
		File text `envconfig:"REDRIVE_FLOWS"`
	}
	envconfig.MustProcess("", &v)
	return Flows{file: v.File}
}
