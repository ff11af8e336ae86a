package embedded

import (
	"fmt"
	"time"

	"github.com/rs/zerolog"
)

// logger passes the server's log on. The server reports a failed start only by
// calling Fatalf, so that is kept as an error.
type logger struct {
	log   zerolog.Logger
	fatal chan error
}

func newLogger(log zerolog.Logger) logger {
	// A full disk is reported for every message that it refuses.
	burst := &zerolog.BurstSampler{Burst: 10, Period: 10 * time.Second}
	log = log.With().Str("component", "nats-server").Logger().Sample(zerolog.LevelSampler{WarnSampler: burst, ErrorSampler: burst})
	return logger{log: log, fatal: make(chan error, 1)}
}

func (l logger) Tracef(format string, v ...any)  { l.log.Trace().Msgf(format, v...) }
func (l logger) Debugf(format string, v ...any)  { l.log.Trace().Msgf(format, v...) }
func (l logger) Noticef(format string, v ...any) { l.log.Debug().Msgf(format, v...) }
func (l logger) Warnf(format string, v ...any)   { l.log.Warn().Msgf(format, v...) }
func (l logger) Errorf(format string, v ...any)  { l.log.Error().Msgf(format, v...) }

func (l logger) Fatalf(format string, v ...any) {
	l.Errorf(format, v...)
	select {
	case l.fatal <- fmt.Errorf(format, v...):
	default:
	}
}

func (l logger) fatalError() error {
	select {
	case err := <-l.fatal:
		return err
	default:
		return nil
	}
}
