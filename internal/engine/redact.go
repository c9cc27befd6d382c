package engine

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/maistra/ior-labelsync/internal/route"
)

// printable returns err in a form that is fit for the log.
func printable(err error) error { return errors.New(route.Printable(err.Error())) }

const redacted = "REDACTED"

var privateKey = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END [A-Z ]*PRIVATE KEY-----|$)`)

// describeError returns the text of a write's error, cut short and without the
// Route's private key, which a webhook can quote. The key is looked for line by
// line, because a quotation escapes its line ends in one way or another.
func describeError(err error, change route.Change) string {
	text := privateKey.ReplaceAllString(err.Error(), redacted)
	if tls := route.SpecOf(change.Route()).TLS; tls != nil {
		for _, line := range strings.Split(tls.Key, "\n") {
			line = strings.TrimSpace(line)
			if line != "" {
				text = strings.ReplaceAll(text, line, redacted)
			}
		}
	}
	return fmt.Sprintf("%.700s", route.Printable(text))
}
