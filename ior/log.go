package ior

import "github.com/go-logr/logr"

// warningSink gives a logger the level that logr lacks. Our packages log a warning as an Error with no error.
type warningSink struct {
	logr.LogSink
	warn   func(message string, keysAndValues ...any)
	values []any
}

func (s warningSink) Error(err error, message string, keysAndValues ...any) {
	if err != nil {
		s.LogSink.Error(err, message, keysAndValues...)
		return
	}
	s.warn(message, s.with(keysAndValues)...)
}

func (s warningSink) WithValues(keysAndValues ...any) logr.LogSink {
	return warningSink{s.LogSink.WithValues(keysAndValues...), s.warn, s.with(keysAndValues)}
}

func (s warningSink) with(keysAndValues []any) []any {
	return append(append([]any(nil), s.values...), keysAndValues...)
}
