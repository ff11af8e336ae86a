package settings

import (
	"os"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/term"
)

// Log configures the log.
type Log struct {
	Level zerolog.Level
	// Format is "console", "json", or empty to go by where the log goes.
	Format string
}

var logLevels = map[string]zerolog.Level{
	"trace": zerolog.TraceLevel, "debug": zerolog.DebugLevel, "info": zerolog.InfoLevel,
	"warn": zerolog.WarnLevel, "warning": zerolog.WarnLevel, "error": zerolog.ErrorLevel,
	"off": zerolog.Disabled, "disabled": zerolog.Disabled,
}

func (p *problems) log(level, format text) Log {
	l := Log{Format: strings.ToLower(string(format))}
	var known bool
	if l.Level, known = logLevels[strings.ToLower(level.or("info"))]; !known {
		p.addf("REDRIVE_LOG_LEVEL", "%q is not trace, debug, info, warn, error or off", level)
	}
	if l.Format != "" && l.Format != "console" && l.Format != "json" {
		p.addf("REDRIVE_LOG_FORMAT", "%q is not console or json", format)
	}
	return l
}

// Logger returns a logger that writes to out.
func (l Log) Logger(out *os.File) zerolog.Logger {
	log := zerolog.New(out).Level(l.Level).With().Timestamp().Logger()
	terminal := term.IsTerminal(int(out.Fd()))
	if l.Format == "console" || (l.Format == "" && terminal) {
		return log.Output(zerolog.ConsoleWriter{Out: out, NoColor: !terminal, TimeFormat: time.TimeOnly})
	}
	return log
}
